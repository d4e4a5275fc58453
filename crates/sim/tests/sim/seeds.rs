use sparse_index_sim::{Plant, Simulator};

#[test]
fn the_quick_seeds_meet_every_fault_and_break_no_promise() {
    let coverage = Simulator::default().run_all(0..200).unwrap_or_else(|fault| panic!("{fault}"));
    println!("{coverage}");
    assert_eq!(coverage.missing(), [], "these never happened");
}

#[test]
fn a_failure_says_how_to_repeat_it() {
    let planted = || Simulator::default().planting(Plant::SkipReplay);
    let failure = planted().run_all(40..50).unwrap_err();
    let (_, command) = failure.split_once("SIM_SEEDS=").unwrap();
    let seed = command.strip_suffix(" scripts/test sim").unwrap().parse().unwrap();
    let violation = planted().run(seed).violation.unwrap();
    assert!(failure.contains(&violation.to_string()), "{failure}");
}

#[test]
fn a_seed_replays_step_for_step() {
    let mut warm = Simulator::default().tracing();
    let mut earlier = Vec::new();
    for seed in [0, 1, 17, 20, 50, 73, 123] {
        let (first, again) = (warm.run(seed), Simulator::default().tracing().run(seed));
        let difference = first.trace.iter().zip(&again.trace).find(|(first, again)| first != again);
        assert_eq!(difference, None, "seed {seed}");
        assert_eq!(first.trace.len(), again.trace.len(), "seed {seed}");
        assert_eq!(
            first.coverage,
            Simulator::default().run(seed).coverage,
            "tracing changes a run"
        );
        assert_ne!(first.trace, earlier, "seed {seed} is like the one before");
        earlier = first.trace;
    }
}
