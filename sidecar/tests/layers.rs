//! The crate's modules are layers, with no cycle. Test code is free to use any of them.

use std::{collections::BTreeSet, fs, path::Path};

use syn::{
    ItemMod, UseTree,
    visit::{self, Visit},
};

/// Each may use only those after it.
const LAYERS: [&str; 9] =
    ["compat", "peer_port", "server", "status", "ids", "routing", "budget", "metrics", "error"];

/// A path from the crate's root.
type Name = Vec<String>;

/// Pairs of a name and one beside it that it uses, such as `ids::segment` and `ids::period`.
///
/// A module's uses count for the modules around it too, and an imported name uses its origin.
#[derive(Default)]
struct Graph {
    uses: BTreeSet<(Name, Name)>,
    /// The module that is being read.
    module: Name,
}

impl Graph {
    fn of_this_crate() -> Self {
        let mut graph = Self::default();
        graph.read(Path::new("src/lib.rs"));
        graph
    }

    fn read(&mut self, file: &Path) {
        let text = fs::read_to_string(file).expect("a module has a file");
        self.visit_file(&syn::parse_file(&text).expect("a module is Rust"));
    }

    /// Notes that `user` uses `path`, as the present module writes it.
    fn note(&mut self, user: &[String], path: &[String]) {
        let mut used = self.module.clone();
        for part in path {
            match part.as_str() {
                "crate" => used.clear(),
                "super" => _ = used.pop(),
                "self" => {}
                _ => used.push(part.clone()),
            }
        }
        // There is no such place if one is inside the other.
        if let Some(fork) = user.iter().zip(&used).position(|(one, other)| one != other) {
            self.uses.insert((user[..=fork].into(), used[..=fork].into()));
        }
    }

    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |prefix: &[String], name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.import(&with(prefix, &path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Glob(_) => self.note(&self.module.clone(), prefix),
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.note(&with(&self.module, ident), &with(prefix, ident));
            }
        }
    }

    /// All that `name` uses, directly or not.
    fn reached_from(&self, name: &Name) -> BTreeSet<&Name> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(next) = pending.pop() {
            for (_, used) in self.uses.iter().filter(|(user, _)| user == next) {
                if reached.insert(used) {
                    pending.push(used);
                }
            }
        }
        reached
    }

    fn in_cycles(&self) -> BTreeSet<String> {
        let users = self.uses.iter().map(|(user, _)| user);
        users
            .filter(|user| self.reached_from(user).contains(user))
            .map(|it| it.join("::"))
            .collect()
    }
}

impl Visit<'_> for Graph {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident == "tests" || module.ident == "testing" {
            return;
        }
        self.module.push(module.ident.to_string());
        match module.content {
            Some(_) => visit::visit_item_mod(self, module),
            None => self.read(&Path::new("src").join(self.module.join("/") + ".rs")),
        }
        self.module.pop();
    }

    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.import(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let parts: Name = path.segments.iter().map(|part| part.ident.to_string()).collect();
        self.note(&self.module.clone(), &parts);
        visit::visit_path(self, path);
    }
}

#[test]
fn a_module_uses_only_the_layers_below_it() {
    let graph = Graph::of_this_crate();
    let layers = LAYERS.map(|layer| vec![layer.to_owned()]);
    for (index, layer) in layers.iter().enumerate() {
        let reached = graph.reached_from(layer);
        for above in &layers[..index] {
            assert!(!reached.contains(above), "{layer:?} uses {above:?}, which is above it");
        }
    }
    let reached = graph.reached_from(&vec!["server".into()]);
    assert!(reached.contains(&vec!["error".into()]), "the modules were not read");
}

#[test]
fn no_modules_use_one_another_in_a_circle() {
    assert_eq!(Graph::of_this_crate().in_cycles(), BTreeSet::new());
}

#[test]
fn a_circle_is_found_through_inner_modules_and_exported_names() {
    let source = "pub use a::A;
        mod a { mod inner { fn f() { crate::b::g() } } }
        mod b { use super::{A, c::C}; }
        mod c {}";
    let mut graph = Graph::default();
    graph.visit_file(&syn::parse_file(source).unwrap());
    assert_eq!(Vec::from_iter(graph.in_cycles()), ["A", "a", "b"]);
}
