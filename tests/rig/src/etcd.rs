//! A three-member etcd that asks its clients for a certificate.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Stdio,
};

use pawl_store::etcd::{Etcd, EtcdTls};
use tokio::{net::TcpSocket, process::Command, sync::watch};

use crate::{Authority, Process, Replica, Wire, process::ANY_PORT, until};

const MEMBERS: usize = 3;

/// Whether `cargo xtask etcd` has asked for etcd in place of Pawl's own replicas.
pub fn is_chosen() -> bool {
    std::env::var_os("PAWL_RIG_ETCD").is_some()
}

/// What an etcd's members share.
pub struct Ensemble {
    /// One certificate serves the members and their clients.
    pub tls: PathBuf,
    /// Each member's client and peer port.
    ports: Vec<[Port; 2]>,
}

/// A port that the system chose. Members must know each other's before they start.
///
/// The socket never listens, so etcd can bind the port too, and no other test is given it.
struct Port(TcpSocket);

impl Port {
    fn reserve() -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.set_reuseaddr(true).expect("a socket");
        socket.bind(ANY_PORT.parse().expect("an address")).expect("a port");
        Self(socket)
    }

    fn address(&self) -> SocketAddr {
        self.0.local_addr().expect("a port")
    }
}

impl Ensemble {
    /// Starts the members. They answer once they have elected a leader.
    pub fn start(folder: &Path) -> (Self, Vec<Replica>) {
        let ports = (0..MEMBERS).map(|_| [Port::reserve(), Port::reserve()]).collect();
        let ensemble = Self { tls: folder.join("etcd-tls"), ports };
        Authority::new().write_for("127.0.0.1", &ensemble.tls);
        let members = (0..MEMBERS).map(|index| ensemble.member(index, folder)).collect();
        (ensemble, members)
    }

    fn member(&self, index: usize, folder: &Path) -> Replica {
        let (data, [client, peer]) = (folder.join(format!("etcd-{index}")), &self.ports[index]);
        let mut command = self.command("etcd");
        self.describe(&mut command, index, &data, "first");
        command.arg(format!("--listen-peer-urls=http://{}", peer.address()));
        command.arg(format!("--listen-client-urls=https://{}", client.address()));
        command.arg(format!("--advertise-client-urls=https://{}", client.address()));
        command.args(["--cert-file=tls.crt", "--key-file=tls.key", "--trusted-ca-file=ca.crt"]);
        command.args(["--client-cert-auth", "--enable-grpc-gateway=false"]);
        command.args(["--logger=zap", "--log-level=error"]);
        let (process, address) =
            (Process::spawn(&mut command), watch::Sender::new(client.address()));
        Replica { process, data, command, address, says_ports: false }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // Any `ETCD_*` variable would be taken as a flag.
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir(&self.tls).kill_on_drop(true);
        command
    }

    /// The flags that say which member this is. etcd derives its cluster id from them.
    fn describe(&self, command: &mut Command, index: usize, data: &Path, token: &str) {
        let url = |index: usize| format!("http://{}", self.ports[index][1].address());
        let all = Vec::from_iter((0..MEMBERS).map(|it| format!("m{it}={}", url(it))));
        command.arg(format!("--name=m{index}")).arg("--data-dir").arg(data);
        command.arg(format!("--initial-advertise-peer-urls={}", url(index)));
        command.arg(format!("--initial-cluster={}", all.join(",")));
        command.arg(format!("--initial-cluster-token={token}"));
    }

    /// How to reach the members through `wires`.
    pub fn through(&self, wires: &[Wire]) -> Etcd {
        let endpoints = wires.iter().map(|wire| format!("https://{}", wire.address())).collect();
        Etcd { endpoints, tls: Some(EtcdTls::from_files(&self.tls).expect("certificates")) }
    }

    /// Takes a snapshot.
    pub async fn save(&self) {
        let url = format!("--endpoints=https://{}", self.ports[0][0].address());
        let flags = [&url, "--cacert=ca.crt", "--cert=tls.crt", "--key=tls.key"];
        // A linearizable read first, so that this member has applied every write.
        for words in [&["get", "/"][..], &["snapshot", "save", "snapshot"]] {
            until("etcdctl succeeds", async || {
                let mut command = self.command("etcdctl");
                command.args(flags).args(words).stdout(Stdio::null()).stderr(Stdio::null());
                command.status().await.expect("etcdctl is installed").success().then_some(())
            })
            .await;
        }
    }

    /// Replaces every member's data with the snapshot, and starts them again.
    pub async fn restore(&self, members: &mut [Replica], same_cluster_id: bool) {
        for (index, member) in members.iter_mut().enumerate() {
            member.wipe().await;
            let mut command = self.command("etcdctl");
            command.args(["snapshot", "restore", "snapshot"]);
            let token = if same_cluster_id { "first" } else { "second" };
            self.describe(&mut command, index, &member.data, token);
            let output = command.output().await.expect("etcdctl is installed");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        for member in members {
            member.restart().await.expect("etcd starts");
        }
    }
}
