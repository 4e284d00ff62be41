//! Stopping every process, the operator's too, as a restart of every node does.

mod testbed {
    use crate::{
        harness::*,
        kinds::{EVERY_KIND, TAGS},
        recovery::follow,
    };

    fn restart_everything(namespace: &Namespace, load: &Load, meanwhile: impl FnOnce()) {
        install("--set replicas=0");
        load.stop();
        namespace.kubectl("scale statefulset ids-store-0 --replicas 0");
        until("no replica is left", || namespace.pods(STORES).is_empty());
        meanwhile();
        install("");
    }

    #[test]
    fn a_restart_of_everything_makes_no_jump_unless_the_volumes_were_put_back() {
        let _turn = alone();
        let namespace = Namespace::with_cluster("revert", TAGS);
        let load = Load::start(&namespace, 2, EVERY_KIND);
        let volumes = SavedVolumes::of(&namespace);

        restart_everything(&namespace, &load, || {});
        load.scale(2);
        assert!(load.pods()[0].number("next 42") < 1_000_000, "a restart is no loss");

        restart_everything(&namespace, &load, || volumes.revert());
        assert!(namespace.await_condition("StoreLost", "True").contains("lacks writes"));
        follow(&namespace, "Approve the recovery");
        load.scale(2);
        load.verify();
    }
}
