//! What the proxy counts about itself.

use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

#[derive(Default)]
pub(crate) struct Metrics {
    pub queries: Counters<2>,
    pub prunings: Counters<1>,
    pub shadows: Counters<1>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Metrics {
        let (own, registry) = (Metrics::default(), registry.sub_registry_with_prefix("proxy"));
        registry.register(
            "queries",
            "New statements, by who answered and why",
            own.queries.clone(),
        );
        registry.register(
            "prunings",
            "What the partition indexes made of them",
            own.prunings.clone(),
        );
        registry.register("shadows", "How the index compared with Trino", own.shadows.clone());
        own
    }
}
