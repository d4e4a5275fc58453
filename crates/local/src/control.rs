use std::{fs, path::PathBuf};

use async_trait::async_trait;
use sparse_index_core::StoreError;
use sparse_index_store::{
    Control, Result,
    control::{ControlState, Slot},
};

use crate::files::{self, Context};

pub(crate) struct ControlFile {
    root: PathBuf,
    path: PathBuf,
}

impl ControlFile {
    pub fn new(root: PathBuf) -> ControlFile {
        ControlFile { path: root.join("control.json"), root }
    }

    fn read_now(&self) -> Result<ControlState> {
        let Some(json) = files::if_present(fs::read(&self.path)).context("read", &self.path)?
        else {
            return Ok(ControlState::default());
        };
        ControlState::parse(&json)
            .map_err(|error| StoreError::new(format!("read {}", self.path.display()), error))
    }
}

#[async_trait]
impl Control for ControlFile {
    async fn read(&self) -> Result<ControlState> {
        self.read_now()
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        fs::create_dir_all(&self.root).context("create", &self.root)?;
        let _lock = files::lock(&self.root.join("control.lock"))?;
        if self.read_now()?.revision + 1 != state.revision {
            return Ok(false);
        }
        let draft = self.path.with_extension("partial");
        let write = || {
            fs::write(&draft, state.to_json()?)?;
            files::commit(&draft, &self.path)
        };
        write().context("write", &self.path)?;
        Ok(true)
    }

    async fn publish(&self, _: &Slot) -> Result<()> {
        // Readers poll the control file itself.
        Ok(())
    }

    async fn published(&self) -> Result<Option<Slot>> {
        Ok(self.read_now()?.active)
    }
}
