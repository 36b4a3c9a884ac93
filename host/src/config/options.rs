//! What the embedder or the command's flags set in code, before any file is read.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::folder::OnEvent;
use crate::sandbox::{StateStore, WorkerCommand};

/// The fields of a [`Config`](crate::Config), whose methods document them.
#[derive(Clone, Default)]
pub(super) struct Options {
    pub file: Option<PathBuf>,
    pub settings: Option<Value>,
    pub dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub database: Option<String>,
    pub state: Option<Arc<dyn StateStore>>,
    pub fuel: Option<u64>,
    pub timeout: Option<Duration>,
    pub memory: Option<usize>,
    pub precompiled_only: Option<bool>,
    pub compile_worker: Option<WorkerCommand>,
    pub plugin_files: Option<Vec<PathBuf>>,
    pub on_event: Option<OnEvent>,
}
