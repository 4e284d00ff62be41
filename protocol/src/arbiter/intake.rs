//! Putting what people have asked for into a table, or saying why it cannot be.

use super::*;

impl Draft {
    /// Version 1 of a table with the fixed parts of `settings`, and no names, floors or ceilings.
    pub(super) fn blank(settings: &Settings) -> Self {
        let (tags, layouts) = (Vec::new(), Vec::new());
        Contents::new(Settings { floor: 0, tags, layouts, ..settings.clone() }).into()
    }

    /// Ordered: `wait` only grows here, and comes down once the earlier leases have ended.
    pub(super) fn set_lease(&mut self, lease: Duration) {
        if lease != self.settings.lease {
            (self.settings.lease, self.lease_since) = (lease, self.version);
            self.wait = self.wait.max(self.settings.wait());
        }
    }
}

/// Brings `next` up to date with the settings and the policy. If they are refused, it stays as it is.
pub(super) fn take_up(
    next: &mut Draft,
    settings: &Settings,
    policy: &Policy,
    time: Time,
) -> Result<(), BadSetting> {
    settings.check_follows(&next.settings)?;
    let mut taken = next.clone();
    // Before inheriting: a name that the predecessor still declared was never removed.
    taken.forget(policy);
    if let Some(inheritance) = &policy.inheritance {
        succession::inherit(&mut taken, inheritance);
    }
    taken.fix_later_fields(settings, &policy.later)?;
    taken.declare_again(settings)?;
    taken.remember(&next.settings, settings);
    let earlier = policy.earlier_tags.iter().filter(|it| !policy.forgotten_tags.contains(it.0));
    let tags = earlier.map(|(name, limit)| (name.clone(), *limit)).collect();
    taken.floors.lift(&Bounds { tags, time: Limit(policy.earlier_time.0), ..Bounds::default() });

    taken.set_lease(settings.lease);
    taken.wait = taken.wait.max(settings.wait());
    // An owner reads the floor only as it takes a section, so each must take its sections again.
    if Limit(settings.floor) > taken.floors.sequences {
        taken.floors.sequences = Limit(settings.floor);
        renew_epochs(&mut taken);
    }
    taken.settings = settings.clone();
    // Again, so that one edit can remove names, forget them, and use the room that they leave.
    taken.forget(policy);
    taken.extension.clock_floor = policy.clock_floor.clone();

    clock_floor::check(next, &taken, time)?;
    ceilings::keep_ahead(&mut taken, time, &Bounds::default());
    names::check_room(next, &taken)?;
    *next = taken;
    Ok(())
}
