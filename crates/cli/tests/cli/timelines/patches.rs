//! An increment on the same last day writes only what changed, until a compaction takes it all in.

use fastrand::Rng;
use serde_json::Value;

use super::{
    increments::{add, build, mixed_requests},
    oracle::Event,
    random::{LAST_DAY, check, events},
};
use crate::{
    serving::Server,
    support::{Workspace, users_csv},
};

/// The folders in the active generation's own.
fn active_folders(workspace: &Workspace) -> Vec<String> {
    let status = workspace.run("status index --json").json();
    let generation = status["active"]["generation"].as_str().unwrap();
    workspace.names_in(&format!("index/generations/{generation}"))
}

fn is_patch(workspace: &Workspace) -> bool {
    active_folders(workspace).contains(&"patch".to_owned())
}

#[test]
fn patches_pile_up_roll_back_and_are_compacted() {
    let (random, workspace) = (&mut Rng::with_seed(1), Workspace::new());
    let mut all = events(random, 600, false);
    build(&workspace, &all, "");
    let (built, mut kinds) = (all.len(), Vec::new());
    for round in 0..8 {
        // Of known users and new ones, mostly on the last day.
        let mut more = events(random, 18, false);
        for (event, nth) in more.iter_mut().zip(0..) {
            event.user = event.user * 40 + round;
            if nth % 4 > 0 {
                event.second = i64::from(LAST_DAY.0) * 86_400 + i64::from(round) * 100 + nth;
            }
        }
        add(&workspace, &more);
        all.extend(more);
        check(&workspace, &all, &mixed_requests(random)[20..60]);
        kinds.push(is_patch(&workspace));
    }
    assert!(kinds[..3] == [true; 3] && kinds.contains(&false), "{kinds:?}");

    let one = [Event { user: 9_999, ..all[0].clone() }];
    add(&workspace, &one);
    workspace.run("rollback index").ok();
    check(&workspace, &all, &mixed_requests(random)[20..60]);

    let first = workspace.names_in("index/generations").remove(0);
    (0..4).for_each(|_| build(&workspace, &all[..built], "--force"));
    assert!(!workspace.names_in("index/generations").contains(&first));
}

#[test]
fn a_patch_lists_the_tenants_and_totals_of_a_full_build() {
    let workspace = Workspace::new();
    let more =
        "tenant,user_id,event,dt\n0,x,View,2026-06-30\na,0,Buy,2026-06-02\nz,x,Buy,2026-06-29\n";
    workspace.write("more.csv", more);
    workspace.write("users.csv", users_csv(100));
    workspace.run("build users.csv --out index").ok();
    workspace.run("build more.csv --out index --incremental").ok();
    assert!(is_patch(&workspace) && !active_folders(&workspace).contains(&"users".to_owned()));
    workspace.run("build users.csv more.csv --out whole").ok();

    let seen = |index: &str| {
        let counts =
            workspace.run(&format!("count {index} --all-tenants --days 1,30 --format csv")).ok();
        let status: Value = workspace.run(&format!("status {index} --json")).json();
        let server =
            Server::of(&mut workspace.command(&format!("serve {index} --listen 127.0.0.1:0")));
        (
            counts,
            server.get("tenants").1["tenants"].to_string(),
            ["tenants", "users"].map(|it| status["active"]["totals"][it].as_u64().unwrap()),
        )
    };
    assert_eq!(seen("index"), seen("whole"));
    assert_eq!(seen("index").2, [3, 102]);
}
