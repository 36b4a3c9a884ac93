//! wasmtime's settings. The benchmark includes this file, so that its bare wasmtime has the same ones.

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmFeatures};

/// A guest offers to yield to other tasks after using this much fuel. Ten times as often would slow it by 30%.
pub const YIELD_INTERVAL: u64 = 100_000;
/// How much memory a pool slot keeps and resets for its next call, which is faster than asking the
/// kernel for new pages. After a burst of calls, the process keeps this much for every slot used.
pub const KEEP_RESIDENT: usize = 2 << 20;
// The maximums for one component. The pool reserves them for every call, so no guest can take
// another's share.
const MAX_MEMORIES: u32 = 8;
pub const MAX_TABLES: u32 = 24;
const MAX_CORE_INSTANCES: u32 = 512;
const MAX_TABLE_ELEMENTS: usize = 500_000;

/// How much address space is reserved for each guest memory. Compiled code depends on this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// 4 GiB, so that the code needs no bounds checks.
    Full,
    /// As little as possible, for `ulimit -v` and small ARM machines.
    Compact,
}

pub fn config(layout: Layout) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).wasm_features(WasmFeatures::MEMORY64, false);
    // Only a native debugger reads unwind tables, and registering them slows every load.
    config.native_unwind_info(cfg!(windows)).generate_address_map(false);
    if layout == Layout::Compact {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
        config.gc_heap_reservation(0).gc_heap_guard_size(64 << 10).gc_heap_reservation_for_growth(16 << 20);
    }
    config
}

/// Creates an engine with a pool for `calls` instances, or with no pool if the address space is too small.
pub fn for_running(calls: usize) -> wasmtime::Result<(Engine, Layout)> {
    let calls = u32::try_from(calls)?;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls).total_stacks(calls);
    pool.max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        // A guest that uses GC or exceptions takes one more for its heap.
        .total_memories(calls * (MAX_MEMORIES + 1))
        .total_gc_heaps(calls);
    pool.max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .total_tables(calls * MAX_TABLES);
    pool.max_core_instances_per_component(MAX_CORE_INSTANCES)
        .total_core_instances(calls * MAX_CORE_INSTANCES);
    pool.table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(32 << 20);
    pool.linear_memory_keep_resident(KEEP_RESIDENT).table_keep_resident(KEEP_RESIDENT / 8);
    pool.pagemap_scan(Enabled::Auto).max_unused_warm_slots(128);
    match Engine::new(config(Layout::Full).allocation_strategy(pool)) {
        Ok(engine) => Ok((engine, Layout::Full)),
        Err(error) => {
            tracing::debug!(
                "calls will be slower, because there is no room for a pool of instances: {error:#}"
            );
            Ok((Engine::new(&config(Layout::Compact))?, Layout::Compact))
        }
    }
}
