use std::path::Path;

use jiff::SignedDuration;
use serde_json::json;
use sparse_index_core::query::Request;
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::Store;
use sparse_index_update::activation::{DEFAULT_MAX_SHRINK_PERCENT, Run, check_active, upload};

use crate::{Build, ManualClock, awkward_tenants, generation_id, random_events};

/// The real workflows load three generations and roll back twice, with answers as by brute force.
pub async fn generations_go_live_and_roll_back(store: &Store, scratch: &Path) {
    let run = Run {
        store: store.clone(),
        clock: ManualClock::new(),
        owner: "contract".to_owned(),
        deadline: None,
        max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
    };
    // Each generation lacks one more tenant.
    let tenants = awkward_tenants();
    let builds = [1, 2, 3]
        .map(|n| Build::new(generation_id(n), random_events(n.into(), &tenants[n as usize..], 5)));
    for build in &builds {
        let folder = scratch.join(build.id().as_str());
        build.write_to(&folder);
        upload(&*store.generations, &build.manifest, &folder).await.unwrap();
        run.load().await.unwrap();
        assert_eq!(run.swap().await.unwrap().activated.as_ref(), Some(build.id()));
        assert_serves(store, build, &tenants).await;
    }
    for build in [&builds[1], &builds[0]] {
        assert_eq!(run.request_rollback().await.unwrap(), *build.id());
        assert_eq!(run.finish_job().await.unwrap().activated.as_ref(), Some(build.id()));
        assert_serves(store, build, &tenants).await;
    }
}

async fn assert_serves(store: &Store, build: &Build, tenants: &[String]) {
    let options = ReaderOptions { cache_bytes: 0, pointer_ttl: SignedDuration::ZERO };
    let reader = Reader::new(
        store.generations.clone(),
        store.tables.clone(),
        store.control.clone(),
        ManualClock::new(),
        options,
    );
    let tenants: Vec<&str> = tenants.iter().map(String::as_str).collect();
    let snapshot = reader.snapshot(&tenants, None).await.unwrap();
    for tenant in &tenants {
        let json = json!({"op": "sets", "tenant": tenant, "days": [1, 7, 30]});
        let request = Request::parse(json.to_string().as_bytes(), None).unwrap();
        build.assert_answers(&json, &json!(snapshot.answer(&request).unwrap()));
    }
    let (_, listed) = reader.list(None, None, 100, None).await.unwrap();
    assert_eq!(listed.iter().map(|listed| &listed.tenant).collect::<Vec<_>>(), build.tenants());
    assert_eq!(check_active(store, reader.view().await.unwrap().slot()).await.unwrap(), None);
}
