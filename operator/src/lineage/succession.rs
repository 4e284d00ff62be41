//! The heir's steps in `spec.continues`. The predecessor's own arbiter seals its store.

use pawl_api::{clock, link::ClusterName};
use pawl_protocol::{
    SetId, Settings,
    arbiter::{
        Policy,
        succession::{self, Inheritance},
    },
    evidence::LedgerEntry,
    table::Heir,
};

use super::{Hold, Lineage, stand_in};
use crate::{
    Context, Error,
    cluster::Manifest,
    ledger::{self, ConfigMapLedger, Description},
    names::{self, PREDECESSOR_LOST},
    report::Finding,
};

pub struct Succession<'a> {
    pub heir: &'a Manifest,
    pub predecessor: &'a ClusterName,
    pub context: &'a Context,
}

impl Succession<'_> {
    /// Does what can be done now, and says how it stands.
    pub async fn advance(&self, settings: &Settings, policy: &Policy) -> Result<Lineage, Error> {
        let (old, me) = (self.predecessor, self.as_heir());
        // A cluster that is retired itself would retire the other too, and leave none that serves.
        if self.is_retired()? {
            return Ok(Lineage::default());
        }
        let Some((description, ledgers)) = self.read().await? else {
            return Ok(stop(
                "PredecessorMissing",
                format!(
                    "spec.continues names {old}, but no other cluster of that name has a ledger. \
                     Correct the name, or restore its ledger, or see docs/recovery.md."
                ),
            ));
        };
        // The first set's ledger decides who the heir is, and the others follow it.
        let first = &ledgers[0].1.table;
        let heir = match first.extension().heir.clone() {
            Some(heir) if heir.name == me.name => heir,
            Some(Heir { name, .. }) => {
                let message = format!("{old} is continued by {name} already. Continue that one.");
                return Ok(stop("PredecessorTaken", message));
            }
            None if !self.is_allowed(&description) => {
                let message = format!(
                    "{old} must list this namespace in spec.allowedNamespaces before it can be \
                     continued from here. If it was deleted, apply it again with that."
                );
                return Ok(stop("PredecessorForbids", message));
            }
            None => match succession::check_heir(first, settings, policy, clock::now().wall) {
                Ok(()) => me.clone(),
                Err(bad) => {
                    let message = format!("To continue {old}, the spec must match it: {bad}.");
                    return Ok(stop("PredecessorDiffers", message));
                }
            },
        };
        let tables = ledgers.iter().map(|(_, entry)| entry.table.clone()).collect();
        if let Some(inheritance) = Inheritance::new(old.to_string(), tables) {
            // An earlier cluster of this name may have served above the inheritance, and be gone.
            let remembered = (heir != me).then(|| inheritance.ceilings());
            return Ok(Lineage {
                inheritance: Some(inheritance),
                remembered,
                ..Lineage::default()
            });
        }
        if self.context.leads() {
            self.retire(&ledgers, heir, &description).await?;
        }
        let message = format!(
            "{old} is being retired, and its store must answer once more. If it cannot, annotate \
             this cluster with {PREDECESSOR_LOST}=true to start above its ceilings instead."
        );
        Ok(Hold::Waiting(Finding("AwaitingPredecessor", message)).into())
    }

    fn as_heir(&self) -> Heir {
        Heir::new(
            names::of(self.heir).to_string(),
            self.heir.metadata.uid.clone().unwrap_or_default(),
        )
    }

    fn is_retired(&self) -> Result<bool, Error> {
        let own = ledger::watched(&ledger::name(&names::of(self.heir), SetId(0)), self.context);
        let entry = own.as_deref().map(ledger::decode).transpose()?.flatten();
        Ok(entry.is_some_and(|entry| entry.table.extension().heir.is_some()))
    }

    fn is_allowed(&self, description: &Description) -> bool {
        let namespace = names::of(self.heir).namespace;
        self.predecessor.namespace == namespace
            || description.allowed_namespaces.contains(&namespace)
    }

    /// The ledgers of all the predecessor's sets, unless one is missing.
    async fn read(&self) -> Result<Option<(Description, Vec<Opened>)>, Error> {
        let first = ledger::watched(&ledger::name(self.predecessor, SetId(0)), self.context);
        let Some(first) = first.filter(|_| *self.predecessor != names::of(self.heir)) else {
            return Ok(None);
        };
        let mut ledgers = Vec::<Opened>::new();
        while ledgers.first().is_none_or(|it| ledgers.len() < it.1.table.settings.shape.sets.into())
        {
            let set = SetId(ledgers.len() as u16);
            let ledger = ConfigMapLedger::named(self.predecessor, set, self.context);
            let Some(entry) = ledger.entry().await? else { return Ok(None) };
            ledgers.push((ledger, entry));
        }
        Ok(Some((Description::in_ledger(&first), ledgers)))
    }

    /// Takes one step: names the heir in each ledger, and then sees to it that each is closed.
    async fn retire(
        &self,
        ledgers: &[Opened],
        heir: Heir,
        description: &Description,
    ) -> Result<(), Error> {
        let now = clock::now().wall;
        if let Some((ledger, entry)) =
            ledgers.iter().find(|it| it.1.table.extension().heir.is_none())
        {
            return ledger.write(Some(entry), &succession::retire(entry, heir, now)).await;
        }
        let table = &ledgers[0].1.table;
        let is_lost = names::annotation(&self.heir.metadata, PREDECESSOR_LOST) == Some("true");
        if !is_lost && stand_in::provide(self.predecessor, table, description, self.context).await?
        {
            return Ok(());
        }
        for (ledger, entry) in ledgers.iter().filter(|it| !it.1.table.extension().closed) {
            ledger.write(Some(entry), &succession::close(entry, now)).await?;
        }
        Ok(())
    }
}

/// A ledger, and what it held.
type Opened = (ConfigMapLedger, LedgerEntry);

fn stop(reason: &'static str, message: String) -> Lineage {
    Hold::Stopped(Finding(reason, message)).into()
}
