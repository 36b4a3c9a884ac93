//! Writes the libraries as one module, without the functions that nothing can call.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow, bail};
use wasm_encoder::reencode::{Error, Reencode, RoundtripReencoder, utils};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    FunctionSection, GlobalSection, ImportSection, Instruction, MemorySection, Module, NameMap, NameSection,
    TableSection, TypeSection,
};
use wasmparser::ExternalKind::{Func, Global};
use wasmparser::{ElementItems, ElementKind, FuncType, FunctionBody, Import, Operator};

use super::library::all;
use super::links::{Item, Links};

pub fn merge(links: &Links, is_kept: impl Fn(&str) -> bool) -> Result<Vec<u8>> {
    let mut merger = Merger::new(links);
    // Of two exports with one name, the later library's is the one that the component uses.
    let (mut exported, mut exports) = (BTreeMap::new(), ExportSection::new());
    for (library, module) in links.libraries.iter().enumerate() {
        for export in module.exports.iter().filter(|it| it.kind == Func && is_kept(it.name)) {
            exported.insert(export.name, links.resolve(Func, Item { library, index: export.index })?);
        }
    }
    let segments = merger.segments()?;
    let in_table = segments.iter().flat_map(|(_, functions)| functions);
    let (of_host, defined): (Vec<_>, Vec<_>) = merger
        .reachable(exported.values().chain(in_table).copied().collect())?
        .into_iter()
        .partition(|item| host_import(links, *item).is_some());

    let (mut imports, mut by_name) = (ImportSection::new(), HashMap::new());
    for (item, import) in of_host.iter().filter_map(|item| Some((*item, host_import(links, *item)?))) {
        let index = *by_name.entry((import.module, import.name)).or_insert(imports.len());
        if index == imports.len() {
            imports.import(import.module, import.name, EntityType::Function(merger.type_of(item)?));
        }
        merger.functions.insert(item, index);
    }
    let (mut functions, mut names, mut code) = (FunctionSection::new(), NameMap::new(), CodeSection::new());
    for (item, index) in defined.iter().zip(imports.len()..) {
        functions.function(merger.type_of(*item)?);
        merger.functions.insert(*item, index);
        if let Some(name) = links.libraries[item.library].function_names.get(&item.index) {
            names.append(index, name);
        }
    }
    for item in defined {
        merger.library = item.library;
        merger.parse_function_body(&mut code, merger.body(item)?).map_err(|error| anyhow!("{error}"))?;
    }

    let (mut globals, mut elements) = (GlobalSection::new(), ElementSection::new());
    for item in &merger.variables {
        let ty = RoundtripReencoder.global_type(merger.global(*item)?.ty)?;
        globals.global(ty, &ConstExpr::i32_const(merger.initial_value(*item)?));
    }
    for (offset, items) in segments {
        let indices = items.iter().map(|item| merger.functions[item]).collect();
        elements.active(None, &ConstExpr::i32_const(offset), Elements::Functions(indices));
    }
    for (name, item) in exported {
        exports.export(name, ExportKind::Func, merger.functions[&item]);
    }
    exports.export("memory", ExportKind::Memory, 0);

    let (tables, memories, data) = storage(links)?;
    let (mut module, mut name_section) = (Module::new(), NameSection::new());
    name_section.functions(&names);
    module.section(&merger.types).section(&imports).section(&functions).section(&tables).section(&memories);
    module.section(&globals).section(&exports).section(&elements).section(&code).section(&data);
    module.section(&name_section);
    Ok(module.finish())
}

/// The one table, the one memory, and the memory's content.
fn storage(links: &Links) -> Result<(TableSection, MemorySection, DataSection)> {
    let (mut tables, mut memories, mut data) =
        (TableSection::new(), MemorySection::new(), DataSection::new());
    for library in &links.libraries {
        for table in &library.tables {
            tables.table(RoundtripReencoder.table_type(*table)?);
        }
        for memory in &library.memories {
            memories.memory(RoundtripReencoder.memory_type(*memory)?);
        }
        for segment in &library.data {
            RoundtripReencoder.parse_data(&mut data, segment.clone())?;
        }
    }
    if (tables.len(), memories.len()) != (1, 1) {
        bail!("it has {} tables and {} memories", tables.len(), memories.len());
    }
    Ok((tables, memories, data))
}

struct Merger<'a> {
    links: &'a Links<'a>,
    /// The library whose code is being copied.
    library: usize,
    types: TypeSection,
    type_indices: HashMap<&'a FuncType, u32>,
    /// Each function's new index.
    functions: HashMap<Item, u32>,
    /// The globals that are ever assigned to, in their new order. Every other becomes a constant.
    variables: Vec<Item>,
}

impl<'a> Merger<'a> {
    fn new(links: &'a Links<'a>) -> Merger<'a> {
        let (types, type_indices, functions, variables) = Default::default();
        Merger { links, library: 0, types, type_indices, functions, variables }
    }

    /// What the libraries put in the table: each run of functions, with its position.
    fn segments(&self) -> Result<Vec<(i32, Vec<Item>)>> {
        let mut segments = Vec::new();
        for (library, module) in self.links.libraries.iter().enumerate() {
            for element in &module.elements {
                let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(indices)) =
                    (&element.kind, &element.items)
                else {
                    bail!("a module has an unusual element segment");
                };
                let resolve = |index| self.links.resolve(Func, Item { library, index });
                let functions = all(indices.clone())?.into_iter().map(resolve).collect::<Result<_>>()?;
                segments.push((self.evaluate(library, offset_expr)?, functions));
            }
        }
        Ok(segments)
    }

    /// Returns `pending` and every function that those can call. It also finds the `variables`.
    fn reachable(&mut self, mut pending: Vec<Item>) -> Result<BTreeSet<Item>> {
        let (mut found, mut variables) = (BTreeSet::new(), BTreeSet::new());
        while let Some(item) = pending.pop() {
            if !found.insert(item) || host_import(self.links, item).is_some() {
                continue;
            }
            let resolve = |kind, index| self.links.resolve(kind, Item { index, ..item });
            for operator in self.body(item)?.get_operators_reader()? {
                match operator? {
                    Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                        pending.push(resolve(Func, function_index)?)
                    }
                    Operator::GlobalSet { global_index } => {
                        variables.insert(resolve(Global, global_index)?);
                    }
                    Operator::RefFunc { .. } | Operator::MemoryInit { .. } | Operator::TableInit { .. } => {
                        bail!("a function refers to a function's address or to a segment")
                    }
                    _ => {}
                }
            }
        }
        self.variables = Vec::from_iter(variables);
        Ok(found)
    }

    fn body(&self, Item { library, index }: Item) -> Result<FunctionBody<'a>> {
        let library = &self.links.libraries[library];
        library.bodies.get(index as usize - library.imports(Func).len()).cloned().context("a body is missing")
    }

    fn global(&self, Item { library, index }: Item) -> Result<&'a wasmparser::Global<'a>> {
        let library = &self.links.libraries[library];
        let own = (index as usize).checked_sub(library.imports(Global).len());
        own.and_then(|own| library.globals.get(own)).context("a global is missing")
    }

    fn initial_value(&self, global: Item) -> Result<i32> {
        // The WASI adapter's globals point into the heap, so with them the code would differ from build to
        // build, and could not be shared. At zero, they make the adapter allocate again if it is ever called.
        if self.links.libraries[global.library].export("cabi_import_realloc").is_some() {
            return Ok(0);
        }
        self.evaluate(global.library, &self.global(global)?.init_expr)
    }

    /// A library's constants are addresses: a number, a base that it imports, or the sum of those.
    fn evaluate(&self, library: usize, expression: &wasmparser::ConstExpr) -> Result<i32> {
        let mut sum = 0_i32;
        for operator in expression.get_operators_reader() {
            sum = sum.wrapping_add(match operator? {
                Operator::I32Const { value } => value,
                Operator::GlobalGet { global_index: index } => {
                    self.initial_value(self.links.resolve(Global, Item { library, index })?)?
                }
                Operator::I32Add | Operator::End => 0,
                _ => bail!("a constant is not an address"),
            });
        }
        Ok(sum)
    }

    fn type_of(&mut self, Item { library, index }: Item) -> Result<u32> {
        self.new_type_index(library, self.links.libraries[library].function_types[index as usize])
    }

    fn new_type_index(&mut self, library: usize, index: u32) -> Result<u32> {
        let ty = self.links.libraries[library].types.get(index as usize).context("a type is missing")?;
        let index = *self.type_indices.entry(ty).or_insert(self.types.len());
        if index == self.types.len() {
            self.types.ty().func_type(&RoundtripReencoder.func_type(ty.clone())?);
        }
        Ok(index)
    }

    fn resolve(&self, kind: wasmparser::ExternalKind, index: u32) -> Outcome<Item> {
        self.links.resolve(kind, Item { library: self.library, index }).map_err(Error::UserError)
    }
}

/// The import of `function`, if it is the host's. It must have been resolved.
fn host_import<'a>(links: &'a Links, function: Item) -> Option<&'a Import<'a>> {
    links.libraries[function.library].imports(Func).get(function.index as usize)
}

type Outcome<T> = Result<T, Error<anyhow::Error>>;

impl Reencode for Merger<'_> {
    type Error = anyhow::Error;

    fn type_index(&mut self, index: u32) -> Outcome<u32> {
        self.new_type_index(self.library, index).map_err(Error::UserError)
    }

    fn function_index(&mut self, index: u32) -> Outcome<u32> {
        Ok(self.functions[&self.resolve(Func, index)?])
    }

    fn instruction<'b>(&mut self, operator: Operator<'b>) -> Outcome<Instruction<'b>> {
        let (Operator::GlobalGet { global_index } | Operator::GlobalSet { global_index }) = operator else {
            return utils::instruction(self, operator);
        };
        let global = self.resolve(Global, global_index)?;
        Ok(match (self.variables.binary_search(&global), operator) {
            (Ok(index), Operator::GlobalSet { .. }) => Instruction::GlobalSet(index as u32),
            (Ok(index), _) => Instruction::GlobalGet(index as u32),
            (Err(_), _) => Instruction::I32Const(self.initial_value(global).map_err(Error::UserError)?),
        })
    }
}
