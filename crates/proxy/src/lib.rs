//! A proxy in front of Trino, which answers counts from indexes and prunes scans for one key. The
//! partition indexes' look-ups and rewrites are also routes of their own.
//!
//! ```text
//! forward --> statement --> counts --> held      the index's rows, in Trino's pages
//!                       \-> indexes --> upstream  the query, with a filter on partitions
//! ```

mod caller;
mod counts;
mod failure;
mod forward;
mod held;
mod indexes;
mod late_files;
mod links;
mod masks;
mod metrics;
mod routes;
mod running;
mod shadow;
mod statement;
mod upstream;

use std::{sync::Arc, time::Duration};

use axum::Router;
pub use counts::{Counts, IndexedTable};
pub use indexes::{IndexFile, Indexes, Outcome};
pub use late_files::{LateFiles, OpenLake};
pub use masks::Masks;
use prometheus_client::registry::Registry;
pub use routes::{document, routes};
pub use running::Running;
pub use upstream::{Upstream, UpstreamError};

/// What a proxy is set to do.
pub struct Settings {
    /// Trino.
    pub upstream: Upstream,
    /// The partition indexes.
    pub partitions: Arc<Indexes>,
    /// The indexes of events.
    pub counts: Counts,
    /// Whether Trino is asked about masks.
    pub masks: Masks,
    /// A query that has waited so long for Trino's part in a check passes through.
    pub patience: Duration,
    /// Whether its clients reach it over TLS.
    pub ends_tls: bool,
}

struct Proxy {
    settings: Settings,
    held: held::Held,
    running: Arc<Running>,
    metrics: metrics::Metrics,
}

/// A router that takes every path, and the queries that run through it.
pub fn proxy(settings: Settings, registry: &mut Registry) -> (Router, Arc<Running>) {
    let (running, metrics) = (Arc::<Running>::default(), metrics::Metrics::new(registry));
    let proxy = Proxy { settings, held: held::Held::default(), running: running.clone(), metrics };
    (Router::new().fallback(forward::forward).with_state(Arc::new(proxy)), running)
}
