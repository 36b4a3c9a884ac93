//! Measures what a component expands to, without expanding it.
//!
//! wasmtime copies a nested component once for each instantiation. If each level instantiates the next
//! twice, a few hundred bytes become gigabytes. This follows the instantiations in the same order, but
//! only counts them, and stops at a limit.

use std::collections::HashMap;
use std::rc::Rc;

use wasmparser::{
    ComponentAlias, ComponentExternalKind as Kind, ComponentInstance, ComponentOuterAliasKind, Instance,
    Parser, Payload,
};

use crate::tool::Problem;

/// The maximum number of instantiations, of modules and components together.
const MAX_INSTANCES: usize = 2000;
/// The maximum number of items (types, functions, imports and so on) in all copies of nested components.
const MAX_NESTED_ITEMS: usize = 200_000;
/// The maximum depth to which instantiations nest.
const MAX_DEPTH: usize = 100;

/// What one instance of a component contains.
#[derive(Debug, Default, PartialEq)]
pub struct Expansion {
    instances: usize,
    nested_items: usize,
    pub tables: usize,
}

/// Refuses a component that expands beyond the limits. `component` must be valid.
pub fn measure(component: &[u8]) -> Result<Expansion, Problem> {
    let refuse = |cause: String| Problem::plugin(cause, "build it with fewer nested components");
    let definitions = parse(component).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    let mut walk = Walk { definitions: &definitions, scopes: Vec::new(), total: Expansion::default() };
    walk.instantiate(0, None, &Items::new(), 0).map_err(refuse)?;
    Ok(walk.total)
}

/// A component as it is written, reduced to what decides its size.
#[derive(Default)]
struct Definition<'a> {
    steps: Vec<Step<'a>>,
    items: usize,
}

/// A name for the item with this kind and index.
type Named<'a> = (&'a str, Kind, u32);

enum Step<'a> {
    Module { tables: usize },
    Component { definition: usize },
    Import { name: &'a str, kind: Kind },
    Export(Named<'a>),
    InstantiateModule { module: u32 },
    InstantiateComponent { component: u32, arguments: Vec<Named<'a>> },
    InstanceOf { exports: Vec<Named<'a>> },
    AliasExport { instance: u32, name: &'a str, kind: Kind },
    AliasOuter { levels: u32, kind: Kind, index: u32 },
}

/// Returns every component in the file, with the outermost first.
fn parse(component: &[u8]) -> wasmparser::Result<Vec<Definition<'_>>> {
    let mut definitions = vec![Definition::default()];
    // The components that enclose the current position. A module is not on this stack.
    let (mut open, mut is_in_module) = (vec![0], false);
    for payload in Parser::new(0).parse_all(component) {
        let (payload, next) = (payload?, definitions.len());
        let Some(current) = open.last().map(|index| &mut definitions[*index]) else { break };
        match payload {
            Payload::ModuleSection { .. } => {
                current.steps.push(Step::Module { tables: 0 });
                is_in_module = true;
            }
            Payload::TableSection(section) => {
                if let Some(Step::Module { tables }) = current.steps.last_mut() {
                    *tables = section.count() as usize;
                }
            }
            Payload::End(_) if is_in_module => is_in_module = false,
            Payload::End(_) => drop(open.pop()),
            Payload::ComponentSection { .. } => {
                current.steps.push(Step::Component { definition: next });
                definitions.push(Definition::default());
                open.push(next);
            }
            other => current.add_section(other)?,
        }
    }
    Ok(definitions)
}

impl<'a> Definition<'a> {
    fn add_section(&mut self, section: Payload<'a>) -> wasmparser::Result<()> {
        match section {
            Payload::ComponentTypeSection(types) => self.items += types.count() as usize,
            Payload::ComponentCanonicalSection(functions) => self.items += functions.count() as usize,
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    let import = import?;
                    self.steps.push(Step::Import { name: import.name.name, kind: import.ty.kind() });
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    self.steps.push(Step::Export((export.name.name, export.kind, export.index)));
                }
            }
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    match instance? {
                        Instance::Instantiate { module_index, args } => {
                            self.items += args.len();
                            self.steps.push(Step::InstantiateModule { module: module_index });
                        }
                        Instance::FromExports(exports) => self.items += 1 + exports.len(),
                    }
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances {
                    self.add_instance(instance?);
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    self.add_alias(alias?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_instance(&mut self, instance: ComponentInstance<'a>) {
        self.steps.push(match instance {
            ComponentInstance::Instantiate { component_index, args } => {
                self.items += args.len();
                let arguments = args.iter().map(|item| (item.name, item.kind, item.index)).collect();
                Step::InstantiateComponent { component: component_index, arguments }
            }
            ComponentInstance::FromExports(exports) => {
                self.items += exports.len();
                let exports = exports.iter().map(|item| (item.name.name, item.kind, item.index)).collect();
                Step::InstanceOf { exports }
            }
        });
    }

    fn add_alias(&mut self, alias: ComponentAlias<'a>) {
        match alias {
            ComponentAlias::InstanceExport { kind, instance_index, name } => {
                self.steps.push(Step::AliasExport { instance: instance_index, name, kind })
            }
            ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, count, index } => {
                self.steps.push(Step::AliasOuter { levels: count, kind: Kind::Module, index })
            }
            ComponentAlias::Outer { kind: ComponentOuterAliasKind::Component, count, index } => {
                self.steps.push(Step::AliasOuter { levels: count, kind: Kind::Component, index })
            }
            _ => self.items += 1,
        }
    }
}

/// What an index refers to. Components can be passed as arguments, so this is known only during the walk.
#[derive(Clone, Default)]
enum Item<'a> {
    Module {
        tables: usize,
    },
    Component {
        definition: usize,
        defined_in: usize,
    },
    Instance(Rc<Items<'a>>),
    /// Something that the host supplies, or that cannot contain a module or a component.
    #[default]
    Opaque,
}

type Items<'a> = HashMap<&'a str, Item<'a>>;

/// The index spaces of one instance of a component.
struct Scope<'a> {
    outer: Option<usize>,
    spaces: [Vec<Item<'a>>; 3],
}

fn space_of(kind: Kind) -> Option<usize> {
    [Kind::Module, Kind::Component, Kind::Instance].iter().position(|tracked| *tracked == kind)
}

struct Walk<'a> {
    definitions: &'a [Definition<'a>],
    scopes: Vec<Scope<'a>>,
    total: Expansion,
}

impl<'a> Walk<'a> {
    /// Returns the new instance's exports, or the limit that was exceeded.
    fn instantiate(
        &mut self,
        definition: usize,
        outer: Option<usize>,
        arguments: &Items<'a>,
        depth: usize,
    ) -> Result<Items<'a>, String> {
        let Definition { steps, items } = &self.definitions[definition];
        self.count_instance(if depth == 0 { 0 } else { items + steps.len() }, depth)?;
        let (scope, mut exports) = (self.scopes.len(), Items::new());
        self.scopes.push(Scope { outer, spaces: Default::default() });
        for step in steps {
            let (kind, item) = match *step {
                Step::Module { tables } => (Kind::Module, Item::Module { tables }),
                Step::Component { definition } => {
                    (Kind::Component, Item::Component { definition, defined_in: scope })
                }
                Step::Import { name, kind } => (kind, arguments.get(name).cloned().unwrap_or_default()),
                Step::Export((name, kind, index)) => {
                    exports.insert(name, self.item(scope, kind, index));
                    (kind, self.item(scope, kind, index))
                }
                Step::InstantiateModule { module } => {
                    self.count_instance(0, depth)?;
                    if let Item::Module { tables } = self.item(scope, Kind::Module, module) {
                        self.total.tables += tables;
                    }
                    continue;
                }
                Step::InstantiateComponent { component, ref arguments } => {
                    let exports = match self.item(scope, Kind::Component, component) {
                        Item::Component { definition, defined_in } => {
                            let arguments = self.items(scope, arguments);
                            self.instantiate(definition, Some(defined_in), &arguments, depth + 1)?
                        }
                        _ => Items::new(),
                    };
                    (Kind::Instance, Item::Instance(exports.into()))
                }
                Step::InstanceOf { ref exports } => {
                    (Kind::Instance, Item::Instance(self.items(scope, exports).into()))
                }
                Step::AliasExport { instance, name, kind } => {
                    match self.item(scope, Kind::Instance, instance) {
                        Item::Instance(exports) => (kind, exports.get(name).cloned().unwrap_or_default()),
                        _ => (kind, Item::Opaque),
                    }
                }
                Step::AliasOuter { levels, kind, index } => {
                    let owner = (0..levels).try_fold(scope, |scope, _| self.scopes[scope].outer);
                    (kind, owner.map(|owner| self.item(owner, kind, index)).unwrap_or_default())
                }
            };
            if let Some(space) = space_of(kind) {
                self.scopes[scope].spaces[space].push(item);
            }
        }
        Ok(exports)
    }

    fn count_instance(&mut self, items: usize, depth: usize) -> Result<(), String> {
        self.total.instances += 1;
        self.total.nested_items += items;
        if self.total.instances > MAX_INSTANCES {
            Err(format!("expands to more than {MAX_INSTANCES} instances"))
        } else if self.total.nested_items > MAX_NESTED_ITEMS {
            Err(format!("expands to more than {MAX_NESTED_ITEMS} items in nested components"))
        } else if depth > MAX_DEPTH {
            Err(format!("nests instances more than {MAX_DEPTH} deep"))
        } else {
            Ok(())
        }
    }

    fn item(&self, scope: usize, kind: Kind, index: u32) -> Item<'a> {
        let found = space_of(kind).and_then(|space| self.scopes[scope].spaces[space].get(index as usize));
        found.cloned().unwrap_or_default()
    }

    fn items(&self, scope: usize, named: &[Named<'a>]) -> Items<'a> {
        named.iter().map(|&(name, kind, index)| (name, self.item(scope, kind, index))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(items: &str) -> Result<Expansion, String> {
        let component = wat::parse_str(format!("(component $top {items})")).unwrap();
        wasmparser::validate(&component).unwrap();
        measure(&component).map_err(|problem| problem.message().to_owned())
    }

    /// Components `$c1` to `$cN`, each of which has the `body` that is given the previous one's name.
    fn chain(first: &str, length: usize, body: impl Fn(&str) -> String) -> String {
        let link = |n: usize| format!("(component $c{n} {})", body(&format!("$c{}", n - 1)));
        let links: String = (1..=length).map(link).collect();
        format!("(component $c0 {first}) {links} (instance (instantiate $c{length}))")
    }

    #[test]
    fn every_copy_of_a_module_is_counted() {
        let twice = |previous: &str| format!("(instance (instantiate {previous}))").repeat(2);
        let module = "(core module (table 1 funcref) (table 1 funcref)) (core instance (instantiate 0))";
        let expansion = measured(&chain(module, 3, twice)).unwrap();
        assert_eq!((expansion.instances, expansion.tables), (1 + 15 + 8, 16));
        assert_eq!(measured(&chain("", 40, twice)), Err("expands to more than 2000 instances".into()));
    }

    #[test]
    fn a_component_is_followed_through_arguments_and_exports() {
        let runs_twice = r#"(component $twice (import "c" (component $c))
            (instance (instantiate $c)) (instance (instantiate $c)))"#;
        let as_argument =
            |previous: &str| format!(r#"(instance (instantiate $twice (with "c" (component {previous}))))"#);
        assert!(measured(&format!("{runs_twice} {}", chain("", 5, as_argument))).is_ok());
        assert!(measured(&format!("{runs_twice} {}", chain("", 40, as_argument))).is_err());

        let as_export = |previous: &str| {
            format!(
                r#"(instance $box (export "c" (component {previous}))) (alias export $box "c" (component $c))
                (instance (instantiate $c)) (instance (instantiate $c))"#
            )
        };
        assert!(measured(&chain("", 5, as_export)).is_ok());
        assert!(measured(&chain("", 40, as_export)).is_err());
    }

    #[test]
    fn few_copies_of_a_large_component_and_a_long_chain_are_refused_too() {
        let large = format!("(component $large {})", "(type (list u8))".repeat(1000));
        let copies =
            |count| measured(&format!("{large} {}", "(instance (instantiate $large))".repeat(count)));
        assert!(copies(200).is_ok());
        assert_eq!(copies(201), Err("expands to more than 200000 items in nested components".into()));

        let once = |previous: &str| format!("(instance (instantiate {previous}))");
        assert!(measured(&chain("", 99, once)).is_ok());
        assert_eq!(measured(&chain("", 100, once)), Err("nests instances more than 100 deep".into()));
    }
}
