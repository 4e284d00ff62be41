//! All that is left of a set's past, wherever it is kept, and rebuilding the ledger from that.

use super::*;

/// The records of a set's past besides its ledger.
pub(super) struct SurvivingRecords<'a> {
    input: &'a RoundInput<'a>,
    /// The newest table that a member has, or that this arbiter has seen in the ledger.
    seen_tables: Option<&'a Arc<Table>>,
    roster: &'a Roster,
}

impl<'a> SurvivingRecords<'a> {
    pub fn new(input: &'a RoundInput<'a>, roster: &'a Roster) -> Self {
        let records = Self { input, seen_tables: None, roster };
        let shape = input.desired.settings.shape;
        let seen_tables = records.heeded_tables().and_then(|it| it.newest.as_ref());
        Self { seen_tables: seen_tables.filter(|table| table.fits(shape)), ..records }
    }

    fn heeded_tables(&self) -> Option<&'a SeenTables> {
        let heeded = !self.input.policy.disposable && !flawed(Flaw::MemberTablesIgnored);
        heeded.then_some(&self.roster.seen_tables)
    }

    /// With the ledger's last, so that it wins a tie.
    fn tables(&self) -> impl Iterator<Item = &'a Arc<Table>> + use<'a> {
        let seen = self.seen_tables.into_iter().chain(&self.roster.moved);
        seen.chain(self.input.stored_tables()).chain(self.input.table())
    }

    pub fn newest(&self) -> Option<&'a Arc<Table>> {
        self.tables().max_by_key(|table| table.rank())
    }

    /// The ledger, unless it is a copy, or somebody has a table that it does not know.
    pub fn current_ledger(&self) -> Option<&'a LedgerEntry> {
        let ledger =
            self.input.ledger.filter(|it| !it.is_copy || flawed(Flaw::OldLedgerTrusted))?;
        let is_known = |it: &Arc<Table>| it.rank() < ledger.table.rank() || *it == ledger.table;
        let overtaken = self.roster.newest_version() > ledger.table.version;
        (self.tables().all(is_known) && !overtaken).then_some(ledger)
    }

    /// How the store stands. No loss is declared on a ledger that may only be a stale cache.
    pub fn state(&self, replica_statuses: &ReplicaStatuses) -> StoreState {
        match replica_statuses.state() {
            StoreState::Lost { .. } if self.current_ledger().is_none() => {
                replica_statuses.incomplete()
            }
            state => state,
        }
    }

    /// The highest of every ceiling that anything remembers, or nothing if there never was one.
    pub fn ceilings(&self) -> Option<Bounds> {
        let remembered = self.input.desired.remembered.as_ref();
        let remembered = remembered.filter(|_| !flawed(Flaw::SavedCeilingsIgnored));
        let seen_tables = self.heeded_tables().and_then(|it| it.ceilings.as_ref());
        let siblings = self.input.used_siblings().map(|table| &table.ceilings);
        let all = self
            .tables()
            .map(|table| &table.ceilings)
            .chain(siblings)
            .chain(remembered)
            .chain(seen_tables);
        all.cloned().reduce(|mut highest, other| {
            highest.lift(&other);
            highest
        })
    }

    /// The highest number that has been used as a version, an epoch or a generation.
    pub fn highest_version(&self, marks: &Marks) -> u64 {
        let stored = self.input.inspections.iter().filter_map(|it| it.status.holds.as_ref());
        let generations = stored.map(|(generation, _)| generation.0);
        let marked = marks.values().map(|mark| mark.position.generation.0);
        let members = [self.roster.newest_version().0, self.roster.highest_fence().0];
        let versions = self.tables().map(|table| table.version.0);
        versions.chain(generations).chain(marked).chain(members).max().unwrap_or_default()
    }

    /// The table that takes over a history which the ledger does not know.
    pub fn merged(&self, newest: &Table, version: Version) -> Draft {
        let mut next = Draft::from(newest);
        next.version = version;
        next.lease_since = version;
        // Any of them may be the one that some member goes by, so none of their promises is undone.
        for table in self.tables() {
            next.floors.lift(&table.floors);
            next.wait = next.wait.max(table.wait);
            next.barrier = next.barrier.max(table.barrier);
            next.remember_unknown(table);
            next.extension.heir = next.extension.heir.take().or(table.extension().heir.clone());
        }
        // Formatting asks for no approval, so it must not come back once the ledger has ended it.
        next.formatting &= self.input.table().is_none_or(|ledger| ledger.formatting);
        // An epoch of the unknown history may have been given to another member.
        renew_epochs(&mut next);
        if next.extension.heir.is_some() {
            succession::shut(&mut next);
        }
        next
    }
}

/// The tables that were seen outside the store.
#[derive(Debug, Default)]
pub(super) struct SeenTables {
    newest: Option<Arc<Table>>,
    /// The highest among them.
    ceilings: Option<Bounds>,
}

impl SeenTables {
    pub fn version(&self) -> Version {
        self.newest.as_ref().map_or(Version(0), |table| table.version)
    }

    pub fn lease(&self) -> Option<Duration> {
        self.newest.as_ref().map(|table| table.settings.lease)
    }

    pub fn add(&mut self, table: &Arc<Table>) {
        if self.newest.as_ref() != Some(table) {
            self.ceilings.get_or_insert_default().lift(&table.ceilings);
        }
        if self.newest.as_ref().is_none_or(|newest| table.version > newest.version) {
            self.newest = Some(table.clone());
        }
    }
}
