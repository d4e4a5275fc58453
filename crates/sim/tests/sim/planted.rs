//! Each rule of the protocol is broken on purpose, and the simulation must notice.

use sparse_index_sim::{Plant, Plot, Promise, Simulator};

const MOST_SEEDS: usize = 300;

/// Some seed whose story `suits` gives a wrong live count with the plant, and passes without it.
#[track_caller]
fn assert_miscounts(plant: Plant, suits: fn(Plot) -> bool) {
    assert_breaks(Promise::ExactCounts, plant, suits);
}

#[track_caller]
fn assert_breaks(promise: Promise, plant: Plant, suits: fn(Plot) -> bool) {
    let mut simulator = Simulator::default().planting(plant);
    let mut seeds = (0..).filter(|&seed| suits(Plot::of(seed))).take(MOST_SEEDS).zip(1..);
    let caught = seeds.find_map(|(seed, tries)| {
        let violation = simulator.run(seed).violation.filter(|it| it.promise == promise)?;
        Some((seed, tries, violation))
    });
    let (seed, tries, violation) = caught.expect("no seed notices the plant");
    println!("{plant:?} is caught at try {tries}, by seed {seed}: {violation}");
    assert_eq!(Simulator::default().run(seed).violation, None, "the plant is not the cause");
}

fn any(plot: Plot) -> bool {
    !plot.is_busy
}

fn sets_only(plot: Plot) -> bool {
    any(plot) && !plot.has_timelines
}

#[test]
fn the_bloom_filter_is_only_a_hint() {
    assert_miscounts(Plant::TrustBloomFilter, sets_only);
}

#[test]
fn a_batch_is_journalled_before_the_open_epochs_are_read() {
    assert_miscounts(Plant::ReadControlFirst, any);
}

#[test]
fn an_activation_replays_the_journal() {
    assert_miscounts(Plant::SkipReplay, any);
}

#[test]
fn states_and_their_delta_are_one_write() {
    assert_miscounts(Plant::SplitCommit, sets_only);
}

#[test]
fn complete_until_is_never_a_guess() {
    assert_miscounts(Plant::GuessCompleteUntil, any);
}

#[test]
fn a_build_that_the_journal_does_not_reach_is_not_live() {
    assert_miscounts(Plant::OverstateJournal, |plot| plot.has_gap_before_stream);
}

#[test]
fn a_streamed_event_waits_for_its_day() {
    assert_miscounts(Plant::CountFutureEvents, sets_only);
}

#[test]
fn a_build_keeps_the_events_that_wait() {
    assert_miscounts(Plant::DropWaitingEvents, any);
}

#[test]
fn the_journal_keeps_raw_times() {
    assert_miscounts(Plant::JournalDays, |plot| plot.changes_zone);
}

#[test]
fn a_lagging_stream_does_not_bring_a_user_back_whom_the_lake_dropped() {
    assert_miscounts(Plant::IgnoreArrival, |plot| plot.drops_user);
}

#[test]
fn a_close_does_not_hit_the_generation_that_a_rollback_reopened() {
    assert_miscounts(Plant::CloseByGeneration, any);
}

#[test]
fn a_replaced_epoch_takes_events_for_a_grace_period() {
    assert_miscounts(Plant::SkipGracePeriod, any);
}

#[test]
fn the_items_of_an_epoch_share_one_expiry() {
    assert_miscounts(Plant::ExpireStatesEarly, sets_only);
}

#[test]
fn liveness_comes_from_the_control_item() {
    assert_miscounts(Plant::FollowPointer, any);
}

#[test]
fn the_log_is_never_trimmed() {
    assert_breaks(Promise::HonestLiveness, Plant::TrimLog, |plot| {
        plot.is_busy && !plot.has_timelines
    });
}

#[test]
fn an_entry_of_a_shared_log_is_written_once() {
    assert_miscounts(Plant::OverwriteEntry, |plot| plot.has_timelines);
}

#[test]
fn an_event_keeps_its_identity_when_it_comes_again() {
    assert_miscounts(Plant::ForgetIdentity, |plot| plot.has_timelines);
}

#[test]
fn timelines_are_not_live_with_the_events_of_an_earlier_release() {
    assert_miscounts(Plant::InventDetails, |plot| plot.upgrades);
}

#[test]
fn a_fold_has_every_batch() {
    assert_miscounts(Plant::SkipBatches, |plot| plot.folds);
}

#[test]
fn a_fold_does_not_undo_a_rollback() {
    assert_breaks(Promise::Hold, Plant::IgnoreHold, |plot| plot.folds);
}

#[test]
fn the_stream_leaves_an_erased_user_out() {
    assert_miscounts(Plant::IgnoreErasure, |plot| plot.erases);
}

#[test]
fn the_generations_before_an_erasure_are_removed() {
    assert_breaks(Promise::NoTrace, Plant::KeepOldGenerations, |plot| plot.erases);
}
