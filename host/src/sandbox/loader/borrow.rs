//! Runs a large plugin's first call straight from the cache's files.
//!
//! Copying tens of megabytes takes longer than the rest of a start. But code that stays loaded must be
//! a copy, or a write to the cache would crash the host. So borrowed code serves one call and is dropped.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use tokio::task::spawn_blocking;

use super::Loader;
use super::code::Code;
use super::image::is_worth_mapping;
use super::shared::{SharedCode, SharedModule};
use crate::sandbox::shape::Linked;

/// Copying starts this long after the first call, so that a command that makes one call exits without it.
const COPY_DELAY: Duration = Duration::from_millis(100);

impl Loader {
    /// Returns `None` if `code` has been asked for before, is small, or is not whole in the cache.
    pub async fn borrow(self: &Arc<Self>, code: &Arc<Code>) -> Option<Arc<Linked>> {
        if !code.take_first_use() {
            return None;
        }
        let (loader, hash, outline) = (self.clone(), code.hash, code.outline.get()?);
        let entry = spawn_blocking(move || loader.entries.open_plugin(hash)).await.ok()??;
        if !is_worth_mapping(entry.code_size()) {
            return None;
        }
        let engine = self.engine.clone();
        let component = spawn_blocking(move || entry.into_checked()?.to_component(&engine));
        let modules = join_all(outline.shared.iter().map(|shared| self.borrow_shared(shared)));
        let (component, modules) = join(component, modules).await;
        let (component, modules) = (component.ok()??, modules.into_iter().collect::<Option<Vec<_>>>()?);
        let (loader, code) = (self.clone(), code.clone());
        spawn_blocking(move || loader.link(&code, &component, &modules)).await.ok()?
    }

    /// Loads a copy of borrowed code in the background, so that the next call need not wait for it.
    pub fn copy_soon(self: &Arc<Self>, code: &Arc<Code>) {
        let (loader, code) = (Arc::downgrade(self), Arc::downgrade(code));
        tokio::spawn(async move {
            tokio::time::sleep(COPY_DELAY).await;
            if let Some((loader, code)) = loader.upgrade().zip(code.upgrade()) {
                loader.load_if_stored(&code).await;
            }
        });
    }

    async fn borrow_shared(self: &Arc<Self>, shared: &SharedCode) -> Option<Arc<SharedModule>> {
        if let Some(loaded) = shared.copies.lock().await.loaded.upgrade() {
            return Some(loaded);
        }
        let (loader, hash) = (self.clone(), shared.hash);
        let map = move || loader.entries.open_shared(hash)?.into_checked()?.to_module(&loader.engine);
        Some(Arc::new(SharedModule { hash, module: spawn_blocking(map).await.ok()?? }))
    }
}
