//! The functions that take a path. They refuse what is excluded, what would create a link and what could
//! block a thread forever, and then call wasmtime's implementation.

use wasmtime::component::Resource;
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::{Descriptor, Dir as OpenDir, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, HostDescriptor, MetadataHashValue,
    NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi::runtime::spawn_blocking;

use super::guard::Guard;
use super::places::{Fd, Place, file_of};
use super::walk::{self, Entry};
use super::{cached, drafts};

/// A path that may be handed to wasmtime.
struct Allowed {
    dir: u32,
    how: PathFlags,
    path: String,
    /// Is `None` if the grant excludes nothing.
    entry: Option<Entry>,
}

impl Allowed {
    fn dir(&self) -> Fd {
        Resource::new_borrow(self.dir)
    }
}

impl<T: WasiView> Guard<'_, T> {
    // Links are refused because other programs on the host would follow them, wherever they point.
    pub async fn symlink_at(&mut self, _dir: Fd, _target: String, _path: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    pub async fn link_at(&mut self, _: Fd, _: PathFlags, _from: String, _: Fd, _to: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    pub async fn rename_at(&mut self, dir: Fd, from: String, to_dir: Fd, to: String) -> FsResult<()> {
        self.prepare(&to_dir)?;
        let from = self.allow(&dir, PathFlags::empty(), from).await?;
        let to = self.allow(&to_dir, PathFlags::empty(), to).await?;
        let (source, destination) = (self.open_dir(&from.dir())?, self.open_dir(&to.dir())?);
        let is_read_only = source.perms.write_not_permitted() || destination.perms.write_not_permitted();
        // Moving a relative link would make it point somewhere new.
        if is_read_only || self.type_of(&from).await == Some(DescriptorType::SymbolicLink) {
            return Err(ErrorCode::NotPermitted.into());
        }
        let draft = self.usage().drafts.find(&from.path);
        if let Some(draft) = draft.clone() {
            let path = to.path.clone();
            spawn_blocking(move || draft.prepare_to_replace(&destination.dir, &path)).await?;
        }
        match (from.entry.clone(), to.entry.clone()) {
            (None, None) => {
                self.guest.filesystem().rename_at(from.dir(), from.path, to.dir(), to.path).await?
            }
            (Some(from), Some(to)) if from.position.is_in_same_grant(&to.position) => {
                spawn_blocking(move || walk::rename(&from, &to)).await?
            }
            // A directory would take what is excluded with it. Programs answer this error by copying.
            _ => return Err(ErrorCode::CrossDevice.into()),
        }
        if let Some(draft) = draft {
            self.usage().drafts.forget(&draft);
        }
        Ok(())
    }

    pub async fn open_at(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
        open: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        self.prepare(&dir)?;
        let (usage, table, account) = self.parts();
        usage.quota.wait_to_open(account).await.map_err(FsError::trap)?;
        let only_reads = OpenFlags::DIRECTORY.contains(open) && DescriptorFlags::READ.contains(access);
        let wants_dir = open.contains(OpenFlags::DIRECTORY);
        let (opened, place) = match only_reads.then(|| usage.places.open_now(table, &dir, &path, wants_dir)) {
            Some(Some((descriptor, place))) => (table.push(descriptor)?, place),
            _ => self.open_on_another_thread(dir, how, path, open, access).await?,
        };
        let (usage, table, _) = self.parts();
        let descriptor = table.get(&opened)?;
        usage.quota.count_opened(file_of(descriptor));
        usage.places.add(descriptor, place);
        Ok(opened)
    }

    async fn open_on_another_thread(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
        open: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<(Fd, Place)> {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};
        // An exclusive creation fails on a link, and must not create what the link points to.
        let how =
            if open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE) { PathFlags::empty() } else { how };
        let at = self.allow(&dir, how, path).await?;
        let found = self.type_of(&at).await;
        let creates = found.is_none() && open.contains(OpenFlags::CREATE);
        if creates {
            self.usage().quota.count_created().map_err(FsError::trap)?;
        } else if !matches!(found, None | Some(RegularFile | Directory | SymbolicLink)) {
            // Opening a FIFO or a device can block a thread beyond any deadline.
            return Err(ErrorCode::NotPermitted.into());
        }
        let opened = self.guest.filesystem().open_at(at.dir(), at.how, at.path.clone(), open, access).await?;
        let (usage, table, _) = self.parts();
        let file = file_of(table.get(&opened)?);
        if creates && drafts::is_draft(&at.path) {
            let parent = file_of(table.get(&at.dir())?);
            usage.quota.count_opened(parent);
            // The file is open already, so a failure here must not leave it uncounted.
            usage.drafts.add(parent.clone(), at.path, file.clone()).map_err(FsError::trap)?;
        }
        // The path may have crossed into another filesystem.
        let is_local =
            usage.places.get(table.get(&dir)?).is_some_and(|dir| dir.is_local) && cached::is_local(file);
        Ok((opened, Place { position: at.entry.map(|entry| entry.position), is_local }))
    }

    pub async fn create_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        self.prepare(&dir)?;
        let at = self.allow(&dir, PathFlags::empty(), path).await?;
        if self.type_of(&at).await.is_none() {
            self.usage().quota.count_created().map_err(FsError::trap)?;
        }
        self.guest.filesystem().create_directory_at(at.dir(), at.path).await
    }

    pub async fn remove_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let at = self.allow(&dir, PathFlags::empty(), path).await?;
        self.guest.filesystem().remove_directory_at(at.dir(), at.path).await
    }

    pub async fn unlink_file_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let at = self.allow(&dir, PathFlags::empty(), path).await?;
        let draft = self.usage().drafts.find(&at.path);
        self.guest.filesystem().unlink_file_at(at.dir(), at.path).await?;
        if let Some(draft) = draft {
            self.usage().drafts.forget(&draft);
        }
        Ok(())
    }

    pub async fn readlink_at(&mut self, dir: Fd, path: String) -> FsResult<String> {
        let at = self.allow(&dir, PathFlags::empty(), path).await?;
        self.guest.filesystem().readlink_at(at.dir(), at.path).await
    }

    pub async fn stat_at(&mut self, dir: Fd, how: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let (usage, table, _) = self.parts();
        if let Some(stat) = usage.places.stat_at_now(table, &dir, &path) {
            return Ok(stat);
        }
        let at = self.allow(&dir, how, path).await?;
        self.guest.filesystem().stat_at(at.dir(), at.how, at.path).await
    }

    pub async fn metadata_hash_at(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let at = self.allow(&dir, how, path).await?;
        self.guest.filesystem().metadata_hash_at(at.dir(), at.how, at.path).await
    }

    pub async fn set_times_at(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let at = self.allow(&dir, how, path).await?;
        self.guest.filesystem().set_times_at(at.dir(), at.how, at.path, accessed, modified).await
    }

    /// Fails if `path` leads to or through anything that is excluded.
    async fn allow(&mut self, dir: &Fd, how: PathFlags, path: String) -> FsResult<Allowed> {
        let mut start = self.open_dir(dir)?;
        let (usage, table, _) = self.parts();
        let Some(position) = usage.places.get(table.get(dir)?).and_then(|place| place.position.clone())
        else {
            return Ok(Allowed { dir: dir.rep(), how, path, entry: None });
        };
        let (file, follows) = (start.dir.clone(), how.contains(PathFlags::SYMLINK_FOLLOW));
        let entry = spawn_blocking(move || walk::walk(&file, position, &path, follows)).await?;
        start.dir = entry.parent.clone();
        let parent = table.push(Descriptor::Dir(start))?;
        let allowed = Allowed {
            dir: parent.rep(),
            how: PathFlags::empty(),
            path: entry.name.clone(),
            entry: Some(entry),
        };
        self.parents.push(parent);
        Ok(allowed)
    }

    fn open_dir(&mut self, dir: &Fd) -> FsResult<OpenDir> {
        match self.parts().1.get(dir)? {
            Descriptor::Dir(dir) => Ok(dir.clone()),
            Descriptor::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// Must come before anything is opened or created in `dir`, which may be the temporary directory.
    fn prepare(&mut self, dir: &Fd) -> FsResult<()> {
        let (usage, table, _) = self.parts();
        Ok(usage.temporary.prepare(table, dir)?)
    }

    /// Returns the type of the file, or `None` if there is none that the guest can see.
    async fn type_of(&mut self, at: &Allowed) -> Option<DescriptorType> {
        self.guest.filesystem().stat_at(at.dir(), at.how, at.path.clone()).await.ok().map(|stat| stat.type_)
    }
}
