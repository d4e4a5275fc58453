//! A layer over any store that counts its calls, pauses at them, and makes them go wrong.

use std::{
    ops::Range,
    path::Path,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use sparse_index_core::{
    GenerationId, StoreError,
    page::{Page, PageKey},
};
use sparse_index_store::{
    Control, Generations, Result, Store, Tables,
    control::{ControlState, Slot},
};

/// A method of the storage traits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its method")]
pub enum Method {
    ListGenerations,
    ReadFile,
    PutFile,
    DeleteGeneration,
    PutPages,
    Seal,
    GetPages,
    ReadControl,
    ReplaceControl,
    Publish,
    ReadPointer,
}

/// One storage call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// How many came before it.
    pub number: usize,
    /// What it is.
    pub method: Method,
}

/// What goes wrong with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The caller is killed: neither this call nor any later one has an effect.
    Die,
    /// It fails with no effect, as when throttled.
    Fail,
    /// It takes effect and then fails, as when the reply is lost.
    FailAfter,
    /// Every other page lands, and then it fails.
    Partial,
    /// The state is stored, but a conflict is reported, as when a client retries by itself.
    FalseConflict,
}

impl Fault {
    /// Every fault that means something of its own for `method`.
    pub fn possible_in(method: Method) -> &'static [Fault] {
        use Fault::*;
        match method {
            Method::PutPages => &[Die, Fail, FailAfter, Partial],
            Method::ReplaceControl => &[Die, Fail, FailAfter, FalseConflict],
            Method::PutFile | Method::DeleteGeneration | Method::Seal | Method::Publish => {
                &[Die, Fail, FailAfter]
            }
            _ => &[Die, Fail],
        }
    }
}

type Policy = dyn Fn(Call) -> Option<Fault> + Send + Sync;
type Pause = dyn Fn(Call) -> BoxFuture<'static, ()> + Send + Sync;

/// What happens to one caller's storage calls. Clones share their record of calls.
#[derive(Clone, Default)]
pub struct Faults {
    policy: Option<Arc<Policy>>,
    pauses: Vec<Arc<Pause>>,
    record: Arc<Mutex<Record>>,
}

#[derive(Default)]
struct Record {
    calls: Vec<Call>,
    is_dead: bool,
}

impl Faults {
    /// One fault, at the call with this number.
    pub fn at(number: usize, fault: Fault) -> Faults {
        Faults::by(move |call| (call.number == number).then_some(fault))
    }

    /// Whichever fault `policy` gives each call.
    pub fn by(policy: impl Fn(Call) -> Option<Fault> + Send + Sync + 'static) -> Faults {
        Faults { policy: Some(Arc::new(policy)), ..Faults::default() }
    }

    /// Makes each call wait for `pause` first, so that others can act between any two.
    pub fn yielding<F>(mut self, pause: impl Fn(Call) -> F + Send + Sync + 'static) -> Faults
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.pauses.push(Arc::new(move |call| pause(call).boxed()));
        self
    }

    /// Makes the call with this number wait for `interlude` first.
    pub fn yielding_at(
        self,
        number: usize,
        interlude: impl Future<Output = ()> + Send + 'static,
    ) -> Faults {
        let interlude = interlude.shared();
        self.yielding(move |call| {
            let interlude = (call.number == number).then(|| interlude.clone());
            async {
                if let Some(interlude) = interlude {
                    interlude.await;
                }
            }
        })
    }

    /// `store`, as this caller sees it.
    pub fn over(&self, store: &Store) -> Store {
        let layer = Arc::new(Layer { faults: self.clone(), inner: store.clone() });
        Store {
            generations: layer.clone(),
            tables: layer.clone(),
            control: layer,
            live: store.live.clone(),
        }
    }

    /// The calls so far.
    pub fn calls(&self) -> Vec<Call> {
        self.record.lock().unwrap().calls.clone()
    }

    /// How many calls of `method` there have been.
    pub fn count(&self, method: Method) -> usize {
        self.calls().iter().filter(|call| call.method == method).count()
    }

    async fn next(&self, method: Method) -> Option<Fault> {
        let call = {
            let calls = &mut self.record.lock().unwrap().calls;
            let call = Call { number: calls.len(), method };
            calls.push(call);
            call
        };
        for pause in &self.pauses {
            pause(call).await;
        }
        let fault = self.policy.as_ref().and_then(|policy| policy(call));
        let is_dead = &mut self.record.lock().unwrap().is_dead;
        *is_dead |= fault == Some(Fault::Die);
        if *is_dead { Some(Fault::Die) } else { fault }
    }
}

/// Makes `call` or not, and reports it or not, as `fault` says.
async fn suffer<T>(fault: Option<Fault>, call: impl Future<Output = Result<T>>) -> Result<T> {
    let injected = |fault| Err(StoreError::new("reach storage", format!("injected: {fault:?}")));
    match fault {
        None | Some(Fault::FalseConflict) => call.await,
        Some(fault @ (Fault::Die | Fault::Fail)) => injected(fault),
        Some(fault @ (Fault::FailAfter | Fault::Partial)) => call.await.and(injected(fault)),
    }
}

struct Layer {
    faults: Faults,
    inner: Store,
}

impl Layer {
    async fn pass<T>(&self, method: Method, call: impl Future<Output = Result<T>>) -> Result<T> {
        suffer(self.faults.next(method).await, call).await
    }
}

#[async_trait]
impl Generations for Layer {
    async fn list(&self) -> Result<Vec<GenerationId>> {
        self.pass(Method::ListGenerations, self.inner.generations.list()).await
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>> {
        self.pass(Method::ReadFile, self.inner.generations.read(generation, path)).await
    }

    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>> {
        self.pass(Method::ReadFile, self.inner.generations.read_range(generation, path, range))
            .await
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()> {
        self.pass(Method::PutFile, self.inner.generations.put(generation, path, source)).await
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()> {
        self.pass(Method::DeleteGeneration, self.inner.generations.delete(generation, spared)).await
    }
}

#[async_trait]
impl Tables for Layer {
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> Result<()> {
        let fault = self.faults.next(Method::PutPages).await;
        let stride = if fault == Some(Fault::Partial) { 2 } else { 1 };
        suffer(fault, self.inner.tables.put(slot, pages.into_iter().step_by(stride).collect()))
            .await
    }

    async fn seal(&self, slot: &Slot, cursor: Option<String>) -> Result<Option<String>> {
        self.pass(Method::Seal, self.inner.tables.seal(slot, cursor)).await
    }

    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> Result<Vec<Page>> {
        self.pass(Method::GetPages, self.inner.tables.get(slot, keys)).await
    }
}

#[async_trait]
impl Control for Layer {
    async fn read(&self) -> Result<ControlState> {
        self.pass(Method::ReadControl, self.inner.control.read()).await
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        let fault = self.faults.next(Method::ReplaceControl).await;
        let stored = suffer(fault, self.inner.control.replace(state)).await?;
        Ok(stored && fault != Some(Fault::FalseConflict))
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        self.pass(Method::Publish, self.inner.control.publish(active)).await
    }

    async fn published(&self) -> Result<Option<Slot>> {
        self.pass(Method::ReadPointer, self.inner.control.published()).await
    }
}
