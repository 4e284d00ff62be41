//! What becomes of a message on its way.

use crate::{
    agenda::{MS, Micros, SECOND},
    dice::Dice,
    message::Node,
};

/// What befalls any message, each as once in so many. Zero is never.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    pub lost: u64,
    pub late: u64,
    pub repeated: u64,
    /// A thread is descheduled between the two halves of answering a call.
    pub stalled: u64,
    /// A replica crashes just before or after a write reaches its disk.
    pub torn: u64,
    /// A sidecar or a replica that starts is of the last release.
    pub outdated: u64,
}

/// One end of some links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    One(Node),
    Pods,
    Replicas,
    Operators,
    All,
}

impl End {
    fn has(self, node: Node) -> bool {
        match self {
            Self::One(one) => one == node,
            Self::Pods => matches!(node, Node::Pod(_)),
            Self::Replicas => matches!(node, Node::Replica(_)),
            Self::Operators => matches!(node, Node::Operator(_)),
            Self::All => true,
        }
    }
}

/// Links that, in one direction, hold messages for `lag` or else drop them.
#[derive(Clone, Copy, Debug)]
pub struct Trouble {
    pub from: End,
    pub to: End,
    pub lag: Option<Micros>,
    pub until: Micros,
}

#[derive(Default)]
pub struct Network {
    pub noise: Noise,
    troubles: Vec<Trouble>,
}

impl Network {
    pub fn add(&mut self, time: Micros, trouble: Trouble) {
        self.troubles.retain(|trouble| trouble.until > time);
        self.troubles.push(trouble);
    }

    /// How long one copy of a message travels, unless it is lost. No two need arrive in order.
    pub fn flight(&self, dice: &mut Dice) -> Option<Micros> {
        let longest = match dice.one_in(self.noise.late) {
            true => dice.pick(&[50 * MS, 500 * MS, 3 * SECOND, 12 * SECOND]),
            false => 2 * MS,
        };
        (!dice.one_in(self.noise.lost)).then(|| dice.within(50..longest))
    }

    /// How much longer a message that arrives now is held, unless the link is cut.
    pub fn lag(&self, time: Micros, from: Node, to: Node) -> Option<Micros> {
        let met = |it: &&Trouble| it.until > time && it.from.has(from) && it.to.has(to);
        self.troubles.iter().filter(met).map(|trouble| trouble.lag).sum()
    }
}
