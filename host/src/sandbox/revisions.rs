//! A folder's latest settings. A waiting call has an older version of its tool, and looks here as it
//! starts, so that it never gets a grant that has been revoked.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::settings::PluginSettings;
use crate::tool::lock;

#[derive(Default)]
pub(crate) struct Revisions {
    /// Is 0 until the first change.
    number: AtomicU64,
    /// The plugins' own settings, and the defaults.
    settings: Mutex<(BTreeMap<String, PluginSettings>, PluginSettings)>,
}

impl Revisions {
    pub fn publish(&self, plugins: BTreeMap<String, PluginSettings>, defaults: PluginSettings) {
        *lock(&self.settings) = (plugins, defaults);
        self.number.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) fn number(&self) -> u64 {
        self.number.load(Ordering::SeqCst)
    }

    pub(super) fn settings(&self, id: &str) -> PluginSettings {
        let (plugins, defaults) = &*lock(&self.settings);
        plugins.get(id).cloned().unwrap_or_default().with_defaults(defaults)
    }
}
