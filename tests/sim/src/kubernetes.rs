//! The API server: the pods, the `SequenceCluster`, and the ledger.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use pawl_protocol::{
    Settings, Table,
    arbiter::{Pod, Wishes},
};

use crate::message::Node;

/// What an operator watches besides the ledger.
#[derive(Clone, Default)]
pub struct Objects {
    pub wishes: Wishes,
    /// By the index of their addresses.
    pub pods: BTreeMap<usize, Pod>,
}

#[derive(Default)]
pub struct Kubernetes {
    pub objects: Rc<Objects>,
    pub ledger: Option<Arc<Table>>,
    /// While the ledger is forked, the one that operator 1 sees.
    pub fork: Option<Option<Arc<Table>>>,
    /// Every table that was written, to roll back to.
    pub past: Vec<Arc<Table>>,
    addresses: BTreeMap<String, usize>,
}

impl Kubernetes {
    pub fn new(settings: Settings) -> Self {
        let wishes = Wishes { settings, ..Wishes::default() };
        Self { objects: Rc::new(Objects { wishes, pods: BTreeMap::new() }), ..Self::default() }
    }

    pub fn edit(&mut self) -> &mut Objects {
        // Operators hold the last one, so this copies it, and they can tell that it has changed.
        Rc::make_mut(&mut self.objects)
    }

    pub fn settings(&self) -> &Settings {
        &self.objects.wishes.settings
    }

    /// Lists a pod at the lowest free address, so that new pods take the addresses of dead ones.
    pub fn add_pod(&mut self, name: String, weight: u32) -> usize {
        let pods = &self.objects.pods;
        let index = (0..pods.len()).find(|index| !pods.contains_key(index)).unwrap_or(pods.len());
        let address = format!("10.244.{}.{}:7413", index / 250, index % 250 + 2);
        self.addresses.insert(address.clone(), index);
        self.edit().pods.insert(index, Pod { name, address, weight, terminating: false });
        index
    }

    pub fn resolve(&self, address: &str) -> Node {
        Node::Pod(self.addresses[address])
    }

    pub fn ledger_of(&mut self, operator: Node) -> &mut Option<Arc<Table>> {
        match &mut self.fork {
            Some(fork) if operator == Node::Operator(1) => fork,
            _ => &mut self.ledger,
        }
    }

    /// Compares and swaps. The table is kept as its bytes decode, as in a real ledger.
    pub fn swap(&mut self, operator: Node, old: Option<&Arc<Table>>, new: &Table) -> bool {
        if self.ledger_of(operator).as_ref() != old {
            return false;
        }
        let stored = Table::decode(new.bytes()).expect("an arbiter's table decodes");
        assert_eq!(**stored, **new, "a table decodes to what was encoded");
        self.past.push(stored.clone());
        *self.ledger_of(operator) = Some(stored);
        true
    }
}
