//! Finds which files of a crate use which others, by reading its source.
//!
//! A name counts as a use of the file that defines it. Declaring a module or re-exporting a name from
//! inside it is not a use, and neither is anything in a `#[cfg(test)]` module.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use syn::visit::{self, Visit};

/// A path such as `sandbox::loader::cache`, split at each `::`.
type Segments = Vec<String>;

/// For each module that has a file, the other such modules that it uses. The crate's root is `""`.
pub struct Imports(pub BTreeMap<String, BTreeSet<String>>);

impl Imports {
    pub fn of_crate(root: &Path) -> Imports {
        let mut files = BTreeMap::new();
        read(root, root.parent().unwrap(), Vec::new(), &mut files);
        let used_by = |(module, file): (&Segments, &File)| {
            let targets = file.paths.iter().filter_map(|path| defining_module(&files, module, path));
            let others = targets.filter(|target| target != module).map(|target| target.join("::"));
            (module.join("::"), others.collect())
        };
        Imports(files.iter().map(used_by).collect())
    }

    /// The shortest circle of imports, if there is any, as `a -> b -> a`.
    pub fn shortest_circle(&self) -> Option<String> {
        let circle = self.0.keys().filter_map(|start| self.route_back_to(start)).min_by_key(Vec::len)?;
        Some(circle.iter().map(|module| format!("crate::{module}")).collect::<Vec<_>>().join(" -> "))
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(user, all)| all.iter().map(move |used| (user.as_str(), used.as_str())))
    }

    /// Searches breadth first, so the route that it finds is the shortest.
    fn route_back_to<'a>(&'a self, start: &'a str) -> Option<Vec<&'a str>> {
        let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(route) = routes.pop_front() {
            for used in &self.0[route[route.len() - 1]] {
                let longer = [&route[..], &[used]].concat();
                if used == start {
                    return Some(longer);
                }
                if seen.insert(used) {
                    routes.push_back(longer);
                }
            }
        }
        None
    }
}

#[derive(Default)]
struct File {
    /// The modules that it declares in other files, each with its `#[path]`, if any.
    children: Vec<(String, Option<PathBuf>)>,
    /// What each name from a `use` stands for.
    aliases: BTreeMap<String, Segments>,
    /// Every path that the code mentions.
    paths: BTreeSet<Segments>,
    /// How many `mod name { .. }` blocks the visitor is inside.
    depth: usize,
}

fn read(path: &Path, folder: &Path, module: Segments, files: &mut BTreeMap<Segments, File>) {
    let source = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut file = File::default();
    file.visit_file(&syn::parse_file(&source).unwrap_or_else(|error| panic!("{}: {error}", path.display())));
    for (name, explicit) in &file.children {
        let usual = [folder.join(format!("{name}.rs")), folder.join(name).join("mod.rs")];
        let child = explicit.iter().map(|to| path.with_file_name(to)).chain(usual).find(|path| path.exists());
        let child = child.unwrap_or_else(|| panic!("{}: no file for `mod {name}`", path.display()));
        read(&child, &folder.join(name), [&module[..], std::slice::from_ref(name)].concat(), files);
    }
    files.insert(module, file);
}

/// Follows `path` from `module`, through re-exports. It is `None` for a path that names only a module.
fn defining_module(files: &BTreeMap<Segments, File>, module: &[String], path: &[String]) -> Option<Segments> {
    let (first, rest) = path.split_first()?;
    let child = [module, std::slice::from_ref(first)].concat();
    match (first.as_str(), files[module].aliases.get(first)) {
        ("crate", _) => defining_module(files, &[], rest),
        ("self", _) => defining_module(files, module, rest),
        ("super", _) => defining_module(files, module.split_last()?.1, rest),
        _ if files.contains_key(&child) && !rest.is_empty() => defining_module(files, &child, rest),
        (_, Some(alias)) if alias[0] != *first || files.contains_key(&child) => {
            defining_module(files, module, &[alias, rest].concat())
        }
        _ if files.contains_key(&child) => None,
        _ => Some(module.to_vec()),
    }
}

impl File {
    /// Inside a `mod name { .. }` block, the first `super` leads only to the same file.
    fn relative_to_file(&self, path: Segments) -> Segments {
        let inside = path.iter().take(self.depth).take_while(|segment| *segment == "super").count();
        path[inside..].to_vec()
    }

    fn add_use(&mut self, mut path: Segments, tree: &syn::UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_reexport));
            }
            syn::UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            syn::UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
            syn::UseTree::Glob(_) => ("*".to_owned(), None),
        };
        if name != "self" {
            path.push(name);
        }
        let alias = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        let path = self.relative_to_file(path);
        if !is_reexport || matches!(path[0].as_str(), "crate" | "super") {
            self.paths.insert(path.clone());
        }
        if alias != "*" && path != [alias.clone()] {
            self.aliases.insert(alias, path);
        }
    }
}

impl Visit<'_> for File {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let mut explicit_path = None;
        for attribute in &item.attrs {
            match &attribute.meta {
                syn::Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string() == "test" => {
                    return;
                }
                syn::Meta::NameValue(syn::MetaNameValue {
                    path,
                    value: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(value), .. }),
                    ..
                }) if path.is_ident("path") => explicit_path = Some(value.value().into()),
                _ => {}
            }
        }
        if item.content.is_none() {
            self.children.push((item.ident.to_string(), explicit_path));
        }
        self.depth += 1;
        visit::visit_item_mod(self, item);
        self.depth -= 1;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    // `pub(in crate::sandbox)` names a module without using it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.paths.insert(self.relative_to_file(segments));
        visit::visit_path(self, path);
    }

    // A macro's arguments are not parsed, so paths are picked out of their text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+( :: \w+)+").unwrap());
        for path in PATH.find_iter(&call.tokens.to_string()) {
            self.paths.insert(self.relative_to_file(path.as_str().split(" :: ").map(String::from).collect()));
        }
        visit::visit_macro(self, call);
    }
}
