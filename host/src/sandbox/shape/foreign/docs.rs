//! WIT doc comments, which a component carries as JSON in a `package-docs` section.

use serde_json::Value;
use wasmparser::{Parser, Payload};

use crate::sandbox::shape::{definitions, value_count};

/// The maximum number of sections that are read. A component has one for each WIT package.
const MAX_SECTIONS: usize = 16;

pub(in crate::sandbox) struct Docs(Vec<Value>);

impl Docs {
    pub fn of(wasm: &[u8]) -> Docs {
        let mut sections = Vec::new();
        collect(wasm, 2, &mut sections);
        if value_count::exceeds(sections.iter().copied(), definitions::MAX_VALUES) {
            sections.clear();
        }
        Docs(sections.into_iter().filter_map(|json| serde_json::from_str(json).ok()).collect())
    }

    pub fn find(&self, interface: Option<&str>, function: &str) -> Option<&str> {
        self.0.iter().find_map(|section| {
            let worlds = section["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values());
            let mut tables: Vec<&Value> = match interface {
                None => worlds.flat_map(|world| [&world["func_exports"], &world["funcs"]]).collect(),
                Some(name) => worlds
                    .flat_map(|world| {
                        [&world["interface_exports"][name]["funcs"], &world["interfaces"][name]["funcs"]]
                    })
                    .collect(),
            };
            tables.extend(interface.map(|name| &section["interfaces"][name]["funcs"]));
            // An entry is a string in the first version of the format, and an object in the second.
            let mut entries = tables.into_iter().map(|functions| &functions[function]);
            entries
                .find_map(|entry| entry.as_str().or(entry["docs"].as_str()))
                .map(str::trim)
                .filter(|text| !text.is_empty())
        })
    }
}

/// Finds the sections in `wasm`, and in up to `depth` levels of embedded `component-type` sections.
fn collect<'a>(wasm: &'a [u8], depth: usize, sections: &mut Vec<&'a str>) {
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        let Payload::CustomSection(section) = payload else { continue };
        if section.name() == "package-docs" && sections.len() < MAX_SECTIONS {
            sections.extend(section.data().get(1..).and_then(|json| str::from_utf8(json).ok()));
        } else if section.name().starts_with("component-type") && depth > 0 {
            collect(section.data(), depth - 1, sections);
        }
    }
}
