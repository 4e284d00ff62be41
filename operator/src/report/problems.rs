//! What makes a cluster `Degraded`, gravest first.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use pawl_protocol::{
    SetId, Settings,
    arbiter::{Notice, StoreState},
    snowflake::Layout,
    table::Bounds,
};

use super::{
    Observed,
    conditions::{Finding, list},
};
use crate::{arbiter::ArbiterSetStatus, kubernetes::timestamp};

/// How long before a layout's last tick people are told.
const LAYOUT_NOTICE: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// The most settings that a message names as waiting for an upgrade.
const MAX_HELD_NAMED: usize = 10;

impl Observed<'_> {
    pub(super) fn problems(&self) -> Vec<Finding> {
        let mut problems: Vec<_> = self.of_the_operator().collect();
        if let Some(retirement) = self.retirement() {
            return [retirement].into_iter().chain(problems).collect();
        }
        problems.extend(self.of_the_past());
        // A new cluster's store is only on its way.
        if self.tables().any(|table| !table.formatting) {
            problems.extend(self.store_not_ready().map(|it| Finding("StoreNotReady", it.1)));
        }
        problems.extend(self.ejected());
        problems.extend((0..).zip(self.sets).filter_map(|(n, set)| self.missing(SetId(n), set)));
        problems.extend(self.unleased());
        problems.extend(self.held_back());
        if let Some(settings) = self.settings() {
            problems.extend(self.skewed(settings));
            problems.extend(settings.layouts.iter().filter_map(|layout| self.ending(layout)));
            problems.extend(self.running_out(settings));
            problems.extend(self.no_room_to_recover(settings));
        }
        problems
    }

    /// The settings in force, which a refused spec has not replaced.
    pub(super) fn settings(&self) -> Option<&Settings> {
        self.tables().next().map(|table| &table.settings)
    }

    /// The highest limits that are known to have been reached.
    pub(super) fn reached(&self) -> Bounds {
        let mut reached = Bounds::default();
        self.sets.iter().for_each(|set| reached.lift(&set.demand));
        self.tables().for_each(|table| reached.lift(&table.floors));
        reached
    }

    fn of_the_operator(&self) -> impl Iterator<Item = Finding> {
        let refused = self.sets.iter().find_map(|set| set.refused.as_ref());
        let invalid = self.invalid.as_ref().or(refused).map(|bad| {
            let message =
                format!("In the spec, {bad}. Correct it; until then no change is taken up.");
            Finding("InvalidSpec", message)
        });
        let unapplied = (self.unapplied.as_ref())
            .map(|error| Finding("ApplyFailed", format!("Cannot apply an object: {error}.")));
        let trouble = self.sets.iter().find_map(|set| set.trouble.as_ref());
        let stuck = self.unarbitrated.as_ref().or(trouble).map(|error| {
            Finding(
                "ArbiterStalled",
                format!("Failover waits, since the arbiter is held up: {error}."),
            )
        });
        let refused_pod = self.refused_pod.as_ref().map(|why| {
            let message = format!(
                "Kubernetes has refused a pod: {why}. If a quota asks for limits, set resources in \
                 spec.store or spec.allocators."
            );
            Finding("PodRefused", message)
        });
        [invalid, unapplied, refused_pod, stuck].into_iter().flatten()
    }

    fn missing(&self, number: SetId, set: &ArbiterSetStatus) -> Option<Finding> {
        let Some(StoreState::Ready { missing }) = &set.store else { return None };
        let store = self.store_name(number);
        let pods: Vec<_> = missing.iter().map(|replica| format!("{store}-{replica}")).collect();
        let message = format!(
            "The store works without {}. An empty replica is refilled by itself; if this lasts, \
             look at the pod's events and log.",
            pods.join(" and ")
        );
        (!missing.is_empty()).then_some(Finding("ReplicaMissing", message))
    }

    fn ejected(&self) -> impl Iterator<Item = Finding> {
        let ejected = self.each_notice().filter_map(|(_, notice)| match notice {
            Notice::Ejected(pod, why) => Some((pod, why)),
            _ => None,
        });
        BTreeMap::from_iter(ejected).into_iter().map(|(pod, why)| {
            let message = format!(
                "{pod} has lost its sections, since {why}. It gets them back after a back-off. \
                 Check its restarts, its CPU and memory limits, and what may block its peer port."
            );
            Finding("OwnerEjected", message)
        })
    }

    fn held_back(&self) -> Option<Finding> {
        let held = self.each_notice().filter_map(|(_, notice)| match notice {
            Notice::LeaseHeld(lease) => Some(format!(
                "The lease is {} instead of {}.",
                humantime::format_duration(*lease),
                self.cluster.spec.lease
            )),
            Notice::NameHeld(name) => Some(format!("{name:?} is not served yet.")),
            _ => None,
        });
        let held = Vec::from_iter(BTreeSet::from_iter(held).into_iter().take(MAX_HELD_NAMED));
        let message = format!(
            "{} An earlier release would reject or misread what the spec asks for, so that waits \
             until every sidecar and replica has answered, and none is of such a release. Restart \
             the pods that have old sidecars.",
            held.join(" ")
        );
        (!held.is_empty()).then_some(Finding("AwaitingUpgrade", message))
    }

    fn unleased(&self) -> Option<Finding> {
        let pods = self.pods_where(|member| !member.leased);
        let message = format!(
            "There is no lease for {}. Check that nothing keeps them from the store's port.",
            list(&pods)
        );
        (!pods.is_empty() && self.store_not_ready().is_none())
            .then_some(Finding("MemberUnleased", message))
    }

    fn skewed(&self, settings: &Settings) -> Option<Finding> {
        let pods = self.pods_where(|member| member.skew > settings.max_clock_skew);
        let message = format!(
            "The clock of {} is more than {} from the others', so peers make their Snowflake IDs. \
             Check time synchronisation on their nodes.",
            list(&pods),
            humantime::format_duration(settings.max_clock_skew)
        );
        (!pods.is_empty()).then_some(Finding("ClockSkew", message))
    }

    fn ending(&self, layout: &Layout) -> Option<Finding> {
        if layout.epoch > self.now {
            let message = format!(
                "The Snowflake layout {:?} gives no IDs until its epoch, {}. To serve before then, \
                 add a layout with another name and an earlier epoch.",
                layout.name,
                timestamp(layout.epoch)
            );
            return Some(Finding("LayoutNotBegun", message));
        }
        let (reason, verb) = match layout.end() {
            end if end <= self.now => ("LayoutEnded", "ran"),
            end if end <= self.now + LAYOUT_NOTICE => ("LayoutEnding", "runs"),
            _ => return None,
        };
        let message = format!(
            "The Snowflake layout {:?} {verb} out of time bits at {}. Add a layout with another \
             name, move its callers to that, and remove this one.",
            layout.name,
            timestamp(layout.end())
        );
        Some(Finding(reason, message))
    }

    fn running_out(&self, settings: &Settings) -> Vec<Finding> {
        let reached = self.reached();
        let is_near = |reached: u64, max_value: u64| reached >= max_value - max_value / 10;
        let near = |what: String| {
            let message = format!(
                "Less than a tenth of {what} is left, and then calls fail. Widen whatever holds \
                 its values, such as an int column, and only then raise it."
            );
            Finding("NearMaxValue", message)
        };
        // A tag with a period starts over, so its past says nothing of its room.
        let tags = (settings.tags.iter())
            .filter(|tag| tag.cycle.is_none() && is_near(reached.tag(&tag.name).0, tag.max_value))
            .map(|tag| {
                near(format!("the maxValue of {}", pawl_protocol::series::describe(&tag.name)))
            });
        let sequences = is_near(reached.sequences.0, settings.max_value);
        sequences.then(|| near("spec.maxValue".into())).into_iter().chain(tags).collect()
    }
}
