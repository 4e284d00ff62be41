//! What is reported of a cluster's past: lost or doubted data, its lineage, and the clock.

use std::collections::BTreeSet;

use pawl_protocol::{SetId, Settings, WallTime, arbiter::Notice};

use super::{
    Observed,
    conditions::{Finding, list},
};
use crate::{
    kubernetes::timestamp,
    lineage::Hold,
    names::{self, RECOVER, TRUST_CLOCK},
};

const DAY_MILLIS: u64 = 24 * 60 * 60 * 1000;

impl Observed<'_> {
    pub(super) fn loss(&self) -> Option<Finding> {
        let (token, name) = (self.recovery_token.as_ref()?, names::of(self.cluster));
        let doubts = String::from_iter(self.doubts().take(3));
        let message = format!(
            "A store's data is gone or out of date, and its keys are not served. {doubts}If it \
             cannot be brought back, start above the ceilings with: kubectl --namespace {} \
             annotate --overwrite sequencecluster {} {RECOVER}={token} (every replica must be \
             running). Ceilings from a backup have a margin of one headroom. If that backup has \
             been restored before, or values may have risen further since it was made, put +N \
             after the token to add N headrooms. Before that, declare any tag that was added since.",
            name.namespace, name.name
        );
        Some(Finding("Lost", message))
    }

    fn doubts(&self) -> impl Iterator<Item = String> {
        self.each_notice().filter_map(move |(set, notice)| match notice {
            Notice::Distrusted(_, doubt) if self.site(set).is_etcd() => {
                Some(format!("Set {set} in etcd {doubt}. "))
            }
            Notice::Distrusted(replica, doubt) => {
                Some(format!("{}-{replica} {doubt}. ", self.store_name(set)))
            }
            _ => None,
        })
    }

    pub(super) fn each_notice(&self) -> impl Iterator<Item = (SetId, &Notice)> {
        let sets = (0..).map(SetId).zip(self.notices);
        sets.flat_map(|(set, notices)| notices.iter().map(move |notice| (set, notice)))
    }

    pub(super) fn awaits_clock(&self) -> bool {
        self.each_notice().any(|(_, notice)| *notice == Notice::AwaitingClock)
    }

    pub(super) fn retirement(&self) -> Option<Finding> {
        let heir = self.sets.iter().find_map(|set| set.heir())?;
        let message = format!(
            "This cluster is retired for good, and {heir} carries on from it. Move its pods there, \
             and delete it. To rename again, let a cluster of a third name continue {heir}."
        );
        Some(Finding("Retired", message))
    }

    /// Why a cluster that has no table yet does not begin.
    pub(super) fn hold(&self) -> Option<Finding> {
        let (Hold::Waiting(finding) | Hold::Stopped(finding)) = self.lineage.hold.as_ref()?;
        self.tables().next().is_none().then(|| finding.clone())
    }

    /// What a person must see to.
    pub(super) fn of_the_past(&self) -> impl Iterator<Item = Finding> {
        let has_begun = self.tables().next().is_some();
        let stopped = match &self.lineage.hold {
            Some(Hold::Stopped(finding)) => Some(finding.clone()),
            // It serves, and is not above its predecessor yet.
            Some(Hold::Waiting(finding)) if has_begun => Some(finding.clone()),
            _ => None,
        };
        let damaged = self.cluster.remembered().err().map(|error| {
            Finding("CeilingsDamaged", format!("No store is formatted or recovered while {error}."))
        });
        [stopped, damaged, self.clock_ahead()].into_iter().flatten()
    }

    fn clock_ahead(&self) -> Option<Finding> {
        let day = self.each_notice().find_map(|(_, notice)| match notice {
            Notice::ClockAhead(day) => Some(timestamp(WallTime(u64::from(day.0) * DAY_MILLIS))),
            _ => None,
        })?;
        let message = format!(
            "The pods' clocks say {day}, which the API server's does not confirm, so Snowflake IDs \
             and tags with a period wait. Mend the clocks or, if they are right, set the \
             annotation {TRUST_CLOCK}={day}."
        );
        Some(Finding("ClockAhead", message))
    }

    /// A ceiling never comes down, so one from before `maxValue` was lowered can be past it.
    pub(super) fn no_room_to_recover(&self, settings: &Settings) -> Option<Finding> {
        let ceiling = self.tables().map(|table| table.ceilings.sequences).max()?;
        let needed = self.reached().sequences.plus(2 * settings.headroom);
        let message = "The sequences' ceiling is past maxValue, so a recovery would leave no \
                       values. A cluster of another name with spec.continues gets a lower one.";
        (ceiling.0 >= settings.max_value && needed.0 < settings.max_value)
            .then(|| Finding("CeilingPastMaxValue", message.into()))
    }

    /// What a `clockFloor` covers, if there is one: all, or not all.
    pub(super) fn coverage(&self) -> Option<Result<Finding, Finding>> {
        let table = self.tables().next()?;
        let rates = Some(&table.extension().clock_floor).filter(|rates| rates.is_set())?;
        let tags = table.settings.tags.iter().filter(|tag| !rates.tags.contains_key(&tag.id()));
        let tags = Vec::from_iter(tags.map(|tag| pawl_protocol::series::describe(&tag.name)));
        let mut bare = BTreeSet::from_iter(tags.iter().map(String::as_str));
        bare.extend(rates.sequences.is_none().then_some("the sequences"));
        if bare.is_empty() {
            let message = "The manifest alone is enough to start above every value.";
            return Some(Ok(Finding("Covered", message.into())));
        }
        let message = format!(
            "No clockFloor covers {}. With nothing but the manifest, those would start over.",
            list(&bare)
        );
        Some(Err(Finding("NotCovered", message)))
    }
}
