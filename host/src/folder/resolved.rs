//! A folder whose settings have been checked, and whose defaults have been filled in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::data_dir::{data_dir_for, data_root, normalised};
use super::settings::Folder;
use crate::registry::Rank;
use crate::sandbox::{Dir, Grants, PluginSettings, Protected, Sandbox, StateStore};
use crate::tool::Problem;

pub(crate) struct ResolvedFolder {
    pub(super) folder: Folder,
    /// Absolute, so that it does not depend on the working directory.
    pub(super) dir: PathBuf,
    pub(super) sandbox: Sandbox,
    data_dir: Option<PathBuf>,
    default_store: Option<Arc<dyn StateStore>>,
    /// Why some directories are withheld.
    pub withheld: Vec<Problem>,
}

impl ResolvedFolder {
    /// `earlier` is the folder that this one replaces. Its state store is reused if the path is the same.
    pub fn new(mut folder: Folder, earlier: Option<&ResolvedFolder>) -> Result<ResolvedFolder, Problem> {
        let sandbox = folder.sandbox.clone().map_or_else(Sandbox::shared, Ok)?;
        let dir = normalised(&folder.dir);
        let data_dir = data_dir_for(&folder.dir, folder.data_dir.as_deref());
        if let Some(inside) =
            folder.data_dir.as_ref().filter(|data_dir| normalised(data_dir).starts_with(&dir))
        {
            let message = format_args!("the data directory {} is inside the plugin folder", inside.display());
            return Err(Problem::config(message)
                .with_help("keep it elsewhere, since the plugin folder may be replaced whole"));
        }

        let protected = &mut folder.protected;
        protected.extend(&sandbox.protected());
        protected.forbid_writes("the plugin folder", &dir);
        // The root contains every other plugin folder's data too.
        for data_dir in [data_dir.clone(), data_root()].into_iter().flatten() {
            protected.forbid_access("the data directory", &data_dir);
        }
        for settings in folder.plugins.values() {
            protected.forbid_access_to_secrets(&settings.grants);
        }
        let granted = folder.plugins.values().flat_map(|settings| settings.grants.dirs());
        let per_user: Vec<_> =
            granted.filter(|dir| dir.is_per_user()).map(|dir| dir.host().to_owned()).collect();
        let mut withheld = Vec::new();
        for (id, settings) in &mut folder.plugins {
            let checked =
                protected.check(&settings.grants).and_then(|()| check_nesting(&settings.grants, &per_user));
            let Err(problem) = checked else { continue };
            let problem = problem.with_prefix(format_args!("plugin `{id}`"));
            if !folder.withholds {
                return Err(problem);
            }
            withheld.push(problem.with_consequence(Dir::WITHHELD));
            settings.grants.dirs_mut().iter_mut().for_each(|dir| dir.is_withheld = true);
        }

        let default_store = match earlier {
            Some(earlier) if earlier.data_dir == data_dir => earlier.default_store.clone(),
            _ => data_dir.as_deref().and_then(default_store),
        };
        if let (None, Some(store)) = (&folder.defaults.state, &default_store) {
            folder.defaults = folder.defaults.state(store.clone());
        }
        Ok(ResolvedFolder { folder, dir, sandbox, data_dir, default_store, withheld })
    }

    /// Refuses a plugin file that is a link into a directory that some plugin can write. That plugin
    /// could replace the code, and so gain this one's grants. The caller puts the file's name before
    /// the problem's message.
    pub(super) fn check_link(&self, file: &Path, settings: &PluginSettings) -> Result<(), Problem> {
        if !settings.pins.is_empty() || !file.is_symlink() {
            return Ok(());
        }
        let mut protected = Protected::default();
        protected.forbid_writes("a plugin", file);
        match self.folder.plugins.iter().find(|(_, settings)| protected.check(&settings.grants).is_err()) {
            Some((writer, _)) => Err(Problem::plugin(
                format_args!("is a link to where plugin `{writer}` can write"),
                "copy it into the folder, pin it with `sha256`, or narrow that grant",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn settings(&self, id: &str) -> PluginSettings {
        self.folder.plugins.get(id).cloned().unwrap_or_default().with_defaults(&self.folder.defaults)
    }

    /// A plugin ranks higher if the operator gave settings for it.
    pub(super) fn rank(&self, id: &str) -> Rank {
        if self.folder.plugins.contains_key(id) { Rank::ConfiguredFile } else { Rank::File }
    }
}

/// A user with the right name would get the whole of a per-user directory that lies inside another.
fn check_nesting(grants: &Grants, per_user: &[PathBuf]) -> Result<(), Problem> {
    for outer in grants.dirs().iter().filter(|dir| dir.is_per_user()).map(Dir::host) {
        if let Some(inner) = per_user.iter().find(|inner| inner.starts_with(outer) && *inner != outer) {
            let (outer, inner) = (outer.display(), inner.display());
            let message =
                format_args!("cannot be granted {outer} for each user, because {inner} is for each user too");
            return Err(Problem::config(message).with_help("put the two side by side"));
        }
    }
    Ok(())
}

#[cfg(feature = "storage")]
fn default_store(data_dir: &Path) -> Option<Arc<dyn StateStore>> {
    Some(Arc::new(crate::storage::SqliteState::new(data_dir.join("state.db"))))
}

#[cfg(not(feature = "storage"))]
fn default_store(_: &Path) -> Option<Arc<dyn StateStore>> {
    None
}
