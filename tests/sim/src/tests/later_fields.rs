//! Stories of a tag with a stride. Each ends well, and badly with its rule broken.

use pawl_protocol::{TagId, sabotage::Flaw, settings::Stride};

use super::{endings, failover::cluster};
use crate::{
    agenda::{MS, SECOND},
    callers::Want,
    faults::Fault,
    message::Node::Pod,
    scenario::BLOCK_TAG,
    world::World,
};

impl World {
    /// Declares the block tag anew, with the values that leave 2 when divided by 3.
    fn declare_stride(&mut self) {
        self.io.kubernetes.edit().policy.forgotten_tags.insert(BLOCK_TAG.into());
        self.inflict(Fault::Undeclare);
        self.pass(SECOND);
        let strides = &mut self.io.kubernetes.edit().policy.later.strides;
        strides.insert(TagId::of(BLOCK_TAG), Stride::new(3, 2).unwrap());
        self.inflict(Fault::Declare(Default::default()));
        self.pass(2 * SECOND);
    }

    fn add_outdated_pod(&mut self) {
        self.io.network.noise.outdated = 1;
        self.inflict(Fault::AddPod { weight: 1 });
        self.pass(5 * SECOND);
        self.io.network.noise.outdated = 0;
    }

    fn has_block_tag(&self) -> bool {
        self.table().tag(TagId::of(BLOCK_TAG)).is_some()
    }
}

#[test]
fn every_value_keeps_its_offset_through_crashes() {
    let strays = endings(Flaw::OffsetIgnored, || {
        let (mut world, mut values) = (cluster(3, 500), Vec::new());
        world.declare_stride();
        for pod in 0..3 {
            (0..10).for_each(|_| values.extend(world.all_get(Want::FromBlock)));
            world.inflict(Fault::Kill(Pod(pod), 100 * MS));
            world.pass(2 * SECOND);
        }
        world.assert_no_breach();
        values.iter().any(|value| value % 3 != 2)
    });
    assert_eq!(strays, (false, true));
}

#[test]
fn a_tag_with_a_stride_waits_for_a_sidecar_of_the_last_release() {
    let declared = endings(Flaw::Ungated, || {
        let mut world = cluster(2, 500);
        world.add_outdated_pod();
        world.declare_stride();
        let meanwhile = world.has_block_tag();
        world.inflict(Fault::Evict { pod: Pod(2), announced: true });
        world.pass(5 * SECOND);
        assert!(world.has_block_tag());
        meanwhile
    });
    assert_eq!(declared, (false, true));
}

#[test]
fn a_sidecar_of_the_last_release_that_joins_later_gets_no_section() {
    let owns = endings(Flaw::OutdatedOwns, || {
        let mut world = cluster(2, 500);
        world.declare_stride();
        world.add_outdated_pod();
        assert!(world.has_block_tag());
        world.owns(Pod(2))
    });
    assert_eq!(owns, (false, true));
}
