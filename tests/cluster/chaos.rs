//! Random faults under load, for as long as `cargo xtask chaos` asks.

use std::{
    collections::BTreeMap,
    thread::sleep,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    harness::*,
    kinds::{EVERY_KIND, TAGS},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillSidecar,
    FreezeSidecar,
    DeletePod,
    Scale,
    RollingRestart,
    KillStore,
    FreezeStore,
    FreezeTwoStores,
    LoseVolume,
    KillLeader,
    FreezeLeader,
    LoseLedger,
    CutNode,
    PauseApi,
    ChangeSettings,
}

use Fault::*;

/// Those that leave a process stopped or a link down for a while, during which another strikes.
const LASTING: [Fault; 6] =
    [FreezeSidecar, FreezeStore, FreezeTwoStores, FreezeLeader, CutNode, PauseApi];
const SUDDEN: [Fault; 9] = [
    KillSidecar,
    DeletePod,
    Scale,
    RollingRestart,
    KillStore,
    LoseVolume,
    KillLeader,
    LoseLedger,
    ChangeSettings,
];

/// Whether the store may lose its quorum, or every operator the API server.
fn may_stop_service(lasting: Fault, sudden: Fault) -> bool {
    matches!(
        (lasting, sudden),
        (FreezeTwoStores | PauseApi, _)
            | (FreezeStore | CutNode, KillStore | LoseVolume)
            | (CutNode, KillLeader)
    )
}

/// Which calls failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failed {
    /// On a pod that was itself killed, frozen or cut off.
    OnVictim,
    WithoutQuorumOrOperator,
    WithoutExcuse,
}

struct Chaos<'a> {
    namespace: &'a Namespace,
    load: &'a Load<'a>,
    random: StdRng,
    pods: usize,
    floor: u64,
    counts: BTreeMap<Fault, u32>,
    /// By cause.
    errors: BTreeMap<Failed, BTreeMap<String, u64>>,
}

impl Chaos<'_> {
    /// One lasting fault with a sudden one inside it, and then calm, in which all must recover.
    fn round(&mut self) {
        let (lasting, sudden) = (self.pick(&LASTING), self.pick(&SUDDEN));
        let (mut members, mut stores) = (self.load.pods(), self.namespace.pods(STORES));
        members.rotate_left(self.random.random_range(0..self.pods));
        stores.rotate_left(self.random.random_range(0..3));
        let (leader, node) = (leader(), self.pick(&["node2", "node3"]));
        println!("{lasting:?} with {sudden:?}");

        // A frozen pod must outlive its fault, and a frozen API server can do nothing.
        let replaces_frozen = matches!(
            (lasting, sudden),
            (FreezeSidecar, Scale | RollingRestart) | (FreezeLeader, KillLeader)
        );
        let victims = (&members[1], &stores[2], &leader);
        if lasting == PauseApi {
            self.strike(sudden, victims);
        }
        let held = match lasting {
            FreezeSidecar => vec![freeze(&members[0])],
            FreezeStore => vec![freeze(&stores[0])],
            FreezeTwoStores => vec![freeze(&stores[0]), freeze(&stores[1])],
            FreezeLeader => vec![freeze(&leader)],
            CutNode => vec![cut(node)],
            _ => vec![pause_api()],
        };
        *self.counts.entry(lasting).or_default() += 1;
        self.pause(3000);
        if lasting != PauseApi && !replaces_frozen {
            self.strike(sudden, victims);
        }
        self.pause(6000);
        drop(held);
        if replaces_frozen {
            self.strike(sudden, victims);
        }

        self.namespace.kubectl("rollout status deployment load --timeout 400s");
        self.namespace.ready_pods(STORES, 3);
        until("both operators run", || operators().iter().all(Pod::is_ready));
        self.load.settle(self.pods);
        self.replace_restarted();

        let is_victim = |pod: &&Pod| {
            lasting == FreezeSidecar && pod.name == members[0].name
                || lasting == CutNode && pod.node() == node
                || sudden == KillSidecar && pod.name == members[1].name
        };
        let victims = Vec::from_iter(members.iter().filter(is_victim).map(|pod| &pod.name));
        for (pod, cause, count) in self.load.take_errors() {
            let failed = match may_stop_service(lasting, sudden) {
                _ if victims.contains(&&pod) => Failed::OnVictim,
                true => Failed::WithoutQuorumOrOperator,
                false => Failed::WithoutExcuse,
            };
            println!("  {failed:?}: {count} on {pod}: {cause}");
            *self.errors.entry(failed).or_default().entry(cause).or_default() += count;
        }
    }

    fn strike(&mut self, fault: Fault, (member, store, leader): (&Pod, &Pod, &Pod)) {
        let namespace = self.namespace;
        match fault {
            KillSidecar => member.signal("SIGKILL"),
            DeletePod => member.delete(),
            Scale => {
                self.pods = 3 + (self.pods - 3 + self.random.random_range(1..3)) % 3;
                namespace.kubectl(&format!("scale deployment load --replicas {}", self.pods));
            }
            RollingRestart => drop(namespace.kubectl("rollout restart deployment load")),
            KillStore => store.signal("SIGKILL"),
            LoseVolume => {
                namespace.kubectl(&format!("delete pvc data-{} --wait=false", store.name));
                store.delete();
            }
            KillLeader => leader.signal("SIGKILL"),
            LoseLedger => {
                let ledger = format!("ledger.{}.ids.0", namespace.name);
                run(&mut kubectl(SYSTEM, &format!("delete configmap {ledger} --ignore-not-found")));
            }
            _ => {
                self.floor += self.pick(&[0, 10_000_000]);
                let (lease, step) = (self.pick(&["500ms", "1s", "2s"]), self.pick(&[10, 10_000]));
                let spec = format!("{TAGS}, lease: {lease}, step: {step}, floor: {}", self.floor);
                namespace.declare("ids", &spec).unwrap();
            }
        }
        *self.counts.entry(fault).or_default() += 1;
    }

    /// The kubelet waits ever longer to restart a container, and the run would be mostly waiting.
    fn replace_restarted(&self) {
        let pods = [self.load.pods(), self.namespace.pods(STORES), operators()].concat();
        if let Some(pod) = pods.iter().find(|pod| pod.restarts() >= 2) {
            run(&mut kubectl(&pod.namespace, &format!("delete pod {}", pod.name)));
            self.namespace.ready_pods(STORES, 3);
            until("both operators run", || operators().iter().all(Pod::is_ready));
            self.load.settle(self.pods);
        }
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        *from.choose(&mut self.random).unwrap()
    }

    fn pause(&mut self, most_millis: u64) {
        sleep(Duration::from_millis(self.random.random_range(0..most_millis)));
    }
}

#[test]
#[ignore = "runs from `cargo xtask chaos`"]
fn random_faults_break_no_guarantee() {
    let minutes: u64 = setting("PAWL_CHAOS_MINUTES").parse().unwrap();
    let seed = setting("PAWL_CHAOS_SEED").parse().unwrap_or_else(|_| rand::random());
    println!("seed {seed}");
    let _turn = alone();
    let namespace = Namespace::with_cluster("chaos", TAGS);
    let load = Load::at_rate(&namespace, 3, 50, EVERY_KIND);
    let (random, (counts, errors)) = (StdRng::seed_from_u64(seed), Default::default());
    let mut chaos =
        Chaos { namespace: &namespace, load: &load, random, pods: 3, floor: 0, counts, errors };

    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(60 * minutes) {
        chaos.round();
    }
    let faults: u32 = chaos.counts.values().sum();
    measured(&format!("{faults} faults in {:.0?}: {:#?}", began.elapsed(), chaos.counts));
    measured(&format!("errors: {:#?}", chaos.errors));
    load.verify();
    assert_eq!(chaos.errors.get(&Failed::WithoutExcuse), None);
}
