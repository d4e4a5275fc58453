//! Sample events: shoppers who walk some way down a funnel on each visit.

use std::io::{self, Write};

use fastrand::Rng;
use sparse_index_core::Day;

/// Each with its number of users.
pub(super) const TENANTS: [(&str, u32); 3] =
    [("shoes", 120_000), ("books", 30_000), ("plants", 6_000)];
const FUNNEL: [&str; 5] = ["PageView", "ViewContent", "AddToCart", "InitiateCheckout", "Purchase"];
const EXTRAS: [&str; 3] = ["Search", "AddToWishlist", "Lead"];
const COUNTRIES: [&str; 5] = ["US", "DE", "GB", "FR", "JP"];
/// Each with the chance that a visit from it goes one step further. The first is no campaign.
const CAMPAIGNS: [(&str, f32); 5] =
    [("", 0.45), ("search", 0.55), ("summer-sale", 0.5), ("newsletter", 0.65), ("video", 0.35)];
const DAYS: usize = 180;

/// Writes the same events each time, as CSV, ending on `today`.
pub(super) fn write_csv(out: &mut impl Write, today: Day) -> io::Result<()> {
    let mut random = Rng::with_seed(1);
    let days = Vec::from_iter((0..DAYS as i32).map(|ago| Day(today.0 - ago).to_string()));
    writeln!(out, "advertiser_id,user_id,event_name,event_time,campaign,country,price")?;
    for (tenant, users) in TENANTS {
        for user in 0..users {
            let (country, mut ago) = (one_of(&COUNTRIES, &mut random), random.usize(..DAYS));
            for _ in 0..=streak(&mut random, 0.65) {
                let (campaign, chance) = one_of(&CAMPAIGNS, &mut random);
                let extra = (random.f32() < 0.2).then(|| one_of(&EXTRAS, &mut random));
                let (day, mut second) = (&days[ago], random.u32(..80_000));
                for event in FUNNEL.into_iter().take(1 + streak(&mut random, chance)).chain(extra) {
                    let time = format_args!(
                        "{:02}:{:02}:{:02}",
                        second / 3_600,
                        second / 60 % 60,
                        second % 60
                    );
                    write!(out, "{tenant},u{user},{event},{day}T{time}Z,{campaign},{country},")?;
                    match event {
                        "Purchase" => writeln!(out, "{}.99", random.u32(9..120))?,
                        _ => writeln!(out)?,
                    }
                    second += random.u32(5..900);
                }
                ago = (ago + DAYS - streak(&mut random, 0.92) % DAYS) % DAYS;
            }
        }
    }
    out.flush()
}

/// The earlier ones are more likely.
fn one_of<T: Copy>(choices: &[T], random: &mut Rng) -> T {
    choices[streak(random, 0.6) % choices.len()]
}

/// How many times in a row something with this chance happens.
fn streak(random: &mut Rng, chance: f32) -> usize {
    std::iter::repeat_with(|| random.f32()).take_while(|&draw| draw < chance).count()
}
