//! Gets a shared module from wherever it is nearest: memory, the cache, or the compiler.

use std::path::PathBuf;
use std::sync::Arc;

use wasmtime::{Engine, Module};

use super::compiler::Compiler;
use super::entries::Entries;
use super::image::MachineCode;
use super::inspect;
use super::shared::{Copies, SharedCode, SharedModule};
use crate::sandbox::hash::Hash;
use crate::sandbox::thread::on_own_thread;
use crate::tool::Problem;

#[derive(Clone)]
pub(super) struct SharedModules {
    pub engine: Engine,
    pub entries: Arc<Entries>,
    pub cache_dir: Option<PathBuf>,
}

impl SharedModules {
    /// Returns `None` if the module would have to be compiled.
    pub async fn load(&self, shared: &SharedCode) -> Option<Arc<SharedModule>> {
        self.load_locked(shared.hash, &mut *shared.copies.lock().await).await
    }

    /// Afterwards the module is in the cache, unless the cache cannot store it.
    pub async fn load_or_compile(
        &self,
        shared: &SharedCode,
        wasm: Arc<Vec<u8>>,
        compiler: &Compiler,
    ) -> Result<Arc<SharedModule>, Problem> {
        let (this, hash) = (self.clone(), shared.hash);
        let mut copies = shared.copies.lock().await;
        if let Some(loaded) = self.load_locked(hash, &mut copies).await {
            if copies.uncached.is_none() {
                let module = loaded.module.clone();
                copies.uncached = on_own_thread(move || Ok(this.store_again(hash, &module))).await?;
            }
            return Ok(loaded);
        }
        let compiled = compiler.compile(wasm.len(), move || Ok(wasm.clone())).await?;
        let (module, uncached) = on_own_thread(move || {
            // SAFETY: the compiler has just produced it.
            let machine_code = unsafe { MachineCode::new(compiled.machine_code) };
            let module = this.module_of(&machine_code).map_err(inspect::does_not_fit_pool)?;
            Ok((Arc::new(SharedModule { hash, module }), this.store(hash, machine_code)))
        })
        .await?;
        *copies = Copies { loaded: Arc::downgrade(&module), uncached };
        Ok(module)
    }

    async fn load_locked(&self, hash: Hash, copies: &mut Copies) -> Option<Arc<SharedModule>> {
        if let Some(module) = copies.loaded.upgrade() {
            return Some(module);
        }
        let (this, uncached) = (self.clone(), copies.uncached.clone());
        let load = move || {
            let machine_code =
                uncached.or_else(|| this.entries.open_shared(hash)?.read_code().map(Arc::new))?;
            this.module_of(&machine_code).ok()
        };
        let module = Arc::new(SharedModule { hash, module: tokio::task::spawn_blocking(load).await.ok()?? });
        copies.loaded = Arc::downgrade(&module);
        Some(module)
    }

    fn module_of(&self, machine_code: &MachineCode) -> wasmtime::Result<Module> {
        machine_code.to_module(&self.engine, self.cache_dir.as_deref())
    }

    /// Gives the machine code back if the cache cannot store it.
    fn store(&self, hash: Hash, machine_code: MachineCode) -> Option<Arc<MachineCode>> {
        (!self.entries.write_shared(hash, &machine_code)).then(|| Arc::new(machine_code))
    }

    /// Like `store`, for a module whose entry may have been deleted since it was loaded.
    fn store_again(&self, hash: Hash, module: &Module) -> Option<Arc<MachineCode>> {
        if self.entries.is_cached(hash) { None } else { self.store(hash, MachineCode::of(module)?) }
    }
}
