//! wasmtime's settings. The benchmark includes this file, so that bare wasmtime is tuned the same.

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmFeatures};

/// A guest yields to other tasks after this much fuel. It costs 2%, and a tenth of it costs 30%.
pub const YIELD_INTERVAL: u64 = 100_000;
/// Memory that a slot keeps and resets for its next call, which is faster than the kernel's fresh
/// pages. All of it stays with the process after a burst of calls.
const KEEP_RESIDENT: usize = 2 << 20;
/// What one component may hold. The pool has this for every call, so no guest can take another's share.
const MEMORIES: u32 = 8;
const TABLES: u32 = 24;
const CORE_INSTANCES: u32 = 512;
const TABLE_ELEMENTS: usize = 500_000;

/// How guests' memories lie in the address space. It changes the compiled code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// 4 GiB reserved for each, so code needs no bounds checks.
    Roomy,
    /// Little reserved, for `ulimit -v` and small ARM machines.
    Tight,
}

pub fn config(layout: Layout) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).wasm_features(WasmFeatures::MEMORY64, false);
    // Only a native debugger reads unwind tables, and registering them slows every load.
    config.native_unwind_info(cfg!(windows)).generate_address_map(false);
    if layout == Layout::Tight {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
    }
    config
}

/// An engine with a pool for `calls` instances at once, or without one where it does not fit.
pub fn for_running(calls: usize) -> wasmtime::Result<(Engine, Layout)> {
    let calls = u32::try_from(calls)?;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls).total_stacks(calls);
    pool.max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_memories(calls * MEMORIES);
    pool.max_tables_per_component(TABLES).max_tables_per_module(TABLES).total_tables(calls * TABLES);
    pool.max_core_instances_per_component(CORE_INSTANCES).total_core_instances(calls * CORE_INSTANCES);
    pool.table_elements(TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(32 << 20);
    pool.linear_memory_keep_resident(KEEP_RESIDENT).table_keep_resident(KEEP_RESIDENT / 8);
    pool.pagemap_scan(Enabled::Auto).max_unused_warm_slots(128);
    match Engine::new(config(Layout::Roomy).allocation_strategy(pool)) {
        Ok(engine) => Ok((engine, Layout::Roomy)),
        Err(error) => {
            tracing::debug!(
                "calls will be slower, because there is no room for a pool of instances: {error:#}"
            );
            Ok((Engine::new(&config(Layout::Tight))?, Layout::Tight))
        }
    }
}
