//! The memory and file descriptors that all calls in the process share.

use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use super::pool::Pool;
use crate::tool::{Problem, text};

/// A smaller budget would refuse ordinary calls, and is likely a mistyped unit.
const MIN_MEMORY: usize = 16 << 20;
const MIN_DESCRIPTORS: usize = 16;
/// The descriptors left for the host's own use: loaded plugins, idle connections and databases. A high limit
/// on open files leaves it more, so that more plugins can stay loaded.
const HOST_DESCRIPTORS: RangeInclusive<usize> = 512..=1536;
/// A quarter of the memory, up to this much, is set aside for what is not counted. That is mostly the
/// 2 MiB that the pool keeps for each instance.
const MAX_SET_ASIDE: usize = 256 << 20;
/// The defaults where the system states no limit.
const FALLBACK: Budget = Budget { memory: 2 << 30, descriptors: 16 << 10 };

/// The whole of the memory budget. [`MEMORY`] has the part that is not set aside.
static WHOLE_MEMORY: LazyLock<AtomicUsize> = LazyLock::new(|| default_memory().into());
pub(super) static MEMORY: LazyLock<Pool> = LazyLock::new(|| Pool::new(for_calls(default_memory())));
pub(super) static DESCRIPTORS: LazyLock<Pool> = LazyLock::new(|| Pool::new(default_descriptors()));

/// What all the calls in this process may hold together, across every registry, sandbox and server.
/// A call that needs more waits for it, and then fails as [`Busy`](crate::ErrorKind::Busy).
///
/// ```
/// let mut budget = toolcrib::Budget::default();
/// budget.memory = 1 << 30;
/// budget.apply()?;
/// assert_eq!(toolcrib::Budget::current().memory, 1 << 30);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// The bytes for messages, arguments, guests' memory, results and compiled schemas. The default is
    /// half of the machine's memory, or of the process's limit in a container. A quarter of it, up to
    /// 256 MiB, is set aside for small things that are not counted.
    pub memory: usize,
    /// The number of files, locks and connections. The default is the process's limit on open files,
    /// less 512 to 1,536 for the host itself, and at least half of that limit.
    pub descriptors: usize,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { memory: default_memory(), descriptors: default_descriptors() }
    }
}

impl Budget {
    /// Returns the budget that is in force.
    pub fn current() -> Budget {
        Budget { memory: WHOLE_MEMORY.load(Relaxed), descriptors: DESCRIPTORS.total() }
    }

    /// Returns how much of the budget is counted as in use.
    pub fn in_use() -> Budget {
        Budget { memory: MEMORY.used(), descriptors: DESCRIPTORS.used() }
    }

    /// Makes this the process's budget. Calls keep what they hold, even if it is now too much.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if it has less than 16 MiB or 16 descriptors.
    pub fn apply(self) -> Result<(), Problem> {
        self.check()?;
        let (memory, descriptors) = (default_memory().saturating_mul(2), open_file_limit());
        if self.memory > memory {
            tracing::warn!(
                "the memory budget protects nothing, because there is only about {}",
                text::size(memory)
            );
        }
        if let Some(limit) = descriptors.filter(|limit| self.descriptors >= *limit) {
            tracing::warn!("the budget of descriptors protects nothing, because `ulimit -n` is only {limit}");
        }
        WHOLE_MEMORY.store(self.memory, Relaxed);
        MEMORY.set_total(for_calls(self.memory));
        DESCRIPTORS.set_total(self.descriptors);
        Ok(())
    }

    pub(crate) fn check(self) -> Result<(), Problem> {
        if self.memory < MIN_MEMORY {
            let (minimum, given) = (text::size(MIN_MEMORY), text::size(self.memory));
            return Err(Problem::config(format_args!(
                "the memory budget must be at least {minimum}, not {given}"
            ))
            .with_help("write it with a unit, such as \"2GiB\""));
        }
        if self.descriptors < MIN_DESCRIPTORS {
            return Err(Problem::config(format_args!(
                "the budget must have at least {MIN_DESCRIPTORS} descriptors, not {}",
                self.descriptors
            )));
        }
        Ok(())
    }
}

fn for_calls(memory: usize) -> usize {
    memory - MAX_SET_ASIDE.min(memory / 4)
}

fn default_memory() -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let Ok(mut system) = System::new_with_specifics(ram) else { return FALLBACK.memory };
        let container =
            sysinfo::get_current_pid().ok().filter(|_| cfg!(target_os = "linux")).and_then(|pid| {
                let own = ProcessesToUpdate::Some(&[pid]);
                system.refresh_processes_specifics(own, false, ProcessRefreshKind::nothing().without_tasks());
                system.process(pid)?.cgroup_limits()
            });
        let limits = [Some(system.total_memory()), container.map(|limits| limits.total_memory)];
        let available = limits.into_iter().flatten().filter(|bytes| *bytes > 0).min();
        // Whole mebibytes read better in messages.
        let half = available.and_then(|bytes| usize::try_from(bytes >> 21 << 20).ok());
        half.unwrap_or(FALLBACK.memory).max(MIN_MEMORY)
    });
    *DEFAULT
}

fn default_descriptors() -> usize {
    let less_the_hosts = |limit: usize| {
        limit - (limit / 8).clamp(*HOST_DESCRIPTORS.start(), *HOST_DESCRIPTORS.end()).min(limit / 2)
    };
    open_file_limit().map_or(FALLBACK.descriptors, less_the_hosts).max(MIN_DESCRIPTORS)
}

/// How many descriptors the budget leaves to the host, beyond the least that it needs.
pub(crate) fn spare_descriptors() -> usize {
    open_file_limit()
        .map_or(usize::MAX, |limit| limit.saturating_sub(DESCRIPTORS.total() + HOST_DESCRIPTORS.start()))
}

fn open_file_limit() -> Option<usize> {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    limit.and_then(|limit| usize::try_from(limit).ok())
}
