//! Asking for another store, and striking while the move is under way.

use pawl_protocol::{
    Quorums, StoreId,
    arbiter::{MoveStep, Notice},
    evidence::LedgerEntry,
    table::{Addresses, Site},
};

use super::Fault;
use crate::{agenda::MS, io::Disk, message::Node, process::Process, world::World};

impl World {
    /// Starts the replicas of a new store, and has the spec ask for it.
    pub fn add_store(&mut self, quorums: Quorums) {
        let (id, first) = (StoreId(self.io.stores.len() as u16), self.io.disks.len());
        let replicas = first..first + usize::from(quorums.replicas);
        self.io.stores.push(replicas.clone());
        self.io.disks.resize(replicas.end, Disk::empty(0));
        self.io.position_files.resize(replicas.end, None);
        replicas.clone().for_each(|index| self.add_host(Node::Replica(index)));
        if self.scenario.moves {
            let addresses = Addresses::Replicas(replicas.map(|it| it.to_string()).collect());
            self.want(Site::new(id, quorums, addresses, String::new()));
        }
    }

    /// With no ledger, an operator finds the store by its volume claims, and not by the spec.
    pub(super) fn delete_ledger(&mut self) {
        let kubernetes = &mut self.io.kubernetes;
        // One that is forked or rolled back may not name the store that served last.
        let is_last = |it: &LedgerEntry| {
            let stage = it.table.stage();
            kubernetes.fork.is_none() && kubernetes.past.iter().all(|it| it.table.stage() <= stage)
        };
        let Some(LedgerEntry { table, .. }) = kubernetes.ledger.take().filter(is_last) else {
            return;
        };
        let route = table.route();
        if let Some(site) = if table.is_sealed() { route.next } else { route.site } {
            self.want(site);
        }
    }

    fn want(&mut self, site: Site) {
        let spec = self.io.kubernetes.edit();
        spec.desired.settings.shape.quorums = site.quorums;
        spec.policy.sites = vec![site];
    }

    /// A person deletes the data in the store that is wanted, once every operator asks for that.
    pub fn clear_occupied_store(&mut self) {
        let mut operators = self.hosts.iter().filter(|it| matches!(it.0, Node::Operator(_)));
        let is_asked = operators.all(|(_, host)| {
            matches!(&host.process, Some(Process::Operator(operator))
                if operator.notices.contains(&Notice::Moving(MoveStep::Occupied)))
        });
        let wanted = self.io.kubernetes.objects.policy.sites.first().filter(|_| is_asked);
        for replica in wanted.map(|site| self.io.replicas(site.id)).unwrap_or_default() {
            self.inflict(Fault::Wipe(replica, MS));
        }
    }

    /// A move takes so little time that faults which come by chance would seldom meet it.
    pub(super) fn disturb_move(&mut self, operator: Node) {
        let (lasting, old) = (self.draw_span(), self.io.replicas_in_use());
        let replica = Node::Replica(self.io.dice.among(old.start..self.io.disks.len()));
        let (victim, delay) =
            (self.io.dice.pick(&[operator, replica]), self.io.dice.within(0..4 * MS));
        match self.io.dice.below(8) {
            0 => self.io.befall(delay, Fault::Kill(victim, lasting / 4)),
            1 => self.io.befall(delay, Fault::Pause(victim, lasting)),
            2 | 3 if !self.scenario.faults.is_empty() => self.draw_one_fault(),
            _ => {}
        }
    }
}
