//! Replaces the functions of `wasi:filesystem` that need more checks than wasmtime makes. Those in `names`
//! take a path, and those in `contents` read and write.

use std::collections::HashMap;

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::WasiView;

use super::drafts::Drafts;
use super::exclusions::Position;
use super::places::{Fd, Places};
use super::quota::Quota;
use super::temporary::Temporary;
use crate::admission::Account;

/// The version that wasmtime-wasi defines, which serves every 0.2 guest. If an upgrade changes that
/// version, the test that a guest cannot create a link fails.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

/// What one call has done with files.
#[derive(Default)]
pub(super) struct Usage {
    pub quota: Quota,
    pub temporary: Temporary,
    pub drafts: Drafts,
    pub places: Places,
    /// The position of each listing that must leave out what is excluded, by the listing's number.
    pub listings: HashMap<u32, Position>,
}

/// Finds a call's usage, its descriptors and its account in a store's data.
type Find<T> = fn(&mut T) -> (&mut Usage, &mut ResourceTable, &Account);

pub(super) fn link<T: WasiView + 'static>(linker: &mut Linker<T>, find: Find<T>) -> wasmtime::Result<()> {
    let mut types = linker.instance(INTERFACE)?;
    macro_rules! replace {
        ($name:literal => $method:ident($($argument:ident),*)) => {
            types.func_wrap_async(
                concat!("[method]", $name),
                move |mut store: StoreContextMut<T>, ($($argument,)*)| Box::new(async move {
                    let mut guard = Guard { guest: store.data_mut(), find, parents: Vec::new() };
                    let outcome = guard.$method($($argument),*).await;
                    for parent in guard.parents {
                        guard.guest.ctx().table.delete(parent)?;
                    }
                    // An error code goes back to the guest. Any other error ends the call.
                    Ok((match outcome {
                        Ok(value) => Ok(value),
                        Err(error) => Err(error.downcast()?),
                    },))
                }),
            )?;
        };
    }
    // Exclusions hold only if every function that takes a path is here.
    replace!("descriptor.symlink-at" => symlink_at(dir, target, path));
    replace!("descriptor.link-at" => link_at(dir, how, from, to_dir, to));
    replace!("descriptor.rename-at" => rename_at(dir, from, to_dir, to));
    replace!("descriptor.open-at" => open_at(dir, how, path, open, access));
    replace!("descriptor.create-directory-at" => create_directory_at(dir, path));
    replace!("descriptor.remove-directory-at" => remove_directory_at(dir, path));
    replace!("descriptor.unlink-file-at" => unlink_file_at(dir, path));
    replace!("descriptor.readlink-at" => readlink_at(dir, path));
    replace!("descriptor.stat-at" => stat_at(dir, how, path));
    replace!("descriptor.metadata-hash-at" => metadata_hash_at(dir, how, path));
    replace!("descriptor.set-times-at" => set_times_at(dir, how, path, accessed, modified));

    replace!("descriptor.read-directory" => read_directory(dir));
    replace!("directory-entry-stream.read-directory-entry" => read_directory_entry(listing));
    replace!("descriptor.stat" => stat(file));
    replace!("descriptor.read" => read(file, length, offset));
    replace!("descriptor.set-size" => set_size(file, size));
    replace!("descriptor.write" => write(file, bytes, offset));
    replace!("descriptor.write-via-stream" => write_via_stream(file, offset));
    replace!("descriptor.append-via-stream" => append_via_stream(file));
    Ok(())
}

/// Serves one call of a replaced function.
pub(super) struct Guard<'a, T> {
    pub guest: &'a mut T,
    find: Find<T>,
    /// Directories that were opened on the way to a path, and are closed when the function returns.
    pub parents: Vec<Fd>,
}

impl<T> Guard<'_, T> {
    pub fn parts(&mut self) -> (&mut Usage, &mut ResourceTable, &Account) {
        (self.find)(self.guest)
    }

    pub fn usage(&mut self) -> &mut Usage {
        self.parts().0
    }
}
