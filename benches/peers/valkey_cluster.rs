//! A real Valkey Cluster, and a client that splits each pipeline among the keys' nodes.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::future::try_join_all;
use pawl_api::redis::{Frame, FrameReader, encode};
use pawl_harness::{Redis, until};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::Instant};

use crate::{
    drive::{KEYS, text_key},
    server::{Server, Target, free_address},
};

const SLOTS: usize = 16_384;
const CLIENTS: usize = 50;
const PIPELINE: usize = 64;

/// Which server each of the text keys is sent to.
pub struct Routing {
    servers: Vec<SocketAddr>,
    /// By key: its server, and its command.
    commands: Vec<(usize, Vec<u8>)>,
}

pub struct ValkeyCluster {
    pub target: Target,
    pub routing: Routing,
    _nodes: Vec<Server>,
}

impl ValkeyCluster {
    /// So many primaries with persistence off, which share the slots evenly.
    pub async fn start(size: usize) -> Result<Self> {
        let (mut nodes, mut first) = (Vec::<Server>::new(), None);
        let share = SLOTS.div_ceil(size);
        for index in 0..size {
            let bus = free_address()?.port().to_string();
            let flags = ["--cluster-enabled", "yes", "--cluster-port", &bus];
            let node = Server::valkey_with(false, &flags).await?;
            let mut redis = Redis::connect(node.target.address).await?;
            let slots = (index * share, SLOTS.min((index + 1) * share) - 1);
            ask(&mut redis, &format!("CLUSTER ADDSLOTSRANGE {} {}", slots.0, slots.1)).await?;
            let (port, bus) = first.get_or_insert((node.target.address.port(), bus));
            ask(&mut redis, &format!("CLUSTER MEET 127.0.0.1 {port} {bus}")).await?;
            nodes.push(node);
        }
        for node in &nodes {
            let is_whole = async || {
                let info =
                    ask(&mut Redis::connect(node.target.address).await.ok()?, "CLUSTER INFO").await;
                info.ok()?.contains("cluster_state:ok").then_some(())
            };
            until("the nodes have met", is_whole).await;
        }
        let servers = Vec::from_iter(nodes.iter().map(|node| node.target.address));
        let mut routing = Routing::new(servers);
        let mut redis = Redis::connect(routing.servers[0]).await?;
        for (chunk, commands) in (0..).zip(routing.commands.chunks_mut(5000)) {
            let ask_slot = |index| format!("CLUSTER KEYSLOT {}", text_key(chunk * 5000 + index));
            redis.send(&Vec::from_iter((0..commands.len() as u64).map(ask_slot))).await?;
            for (server, _) in commands {
                let slot = redis.receive().await?.map_err(anyhow::Error::msg)?;
                *server = slot as usize / share;
            }
        }
        let fill = async |first| routing.client(&mut (first..KEYS as usize).step_by(CLIENTS)).await;
        try_join_all((0..CLIENTS).map(fill)).await?;
        let processes = nodes.iter().flat_map(|node| node.target.processes.clone()).collect();
        let target = Target { address: routing.servers[0], processes };
        Ok(Self { target, routing, _nodes: nodes })
    }
}

/// The text of a reply that is no number.
async fn ask(redis: &mut Redis, command: &str) -> Result<String> {
    let reply = redis.ask(command).await.err().unwrap_or_default();
    ensure!(!reply.starts_with('-'), "{command}: {reply}");
    Ok(reply)
}

impl Routing {
    /// Every key goes to the first of these.
    pub fn new(servers: Vec<SocketAddr>) -> Self {
        let command = |key| {
            let mut command = Vec::new();
            encode(&mut command, &["INCR", &text_key(key)]);
            (0, command)
        };
        Self { servers, commands: (0..KEYS).map(command).collect() }
    }

    /// Has 50 clients send pipelines of 64 random keys, and returns the calls a second.
    pub async fn rate(&self, seconds: u32) -> Result<f64> {
        let end = Instant::now() + Duration::from_secs(seconds.into());
        let client = async |_| {
            let pipeline = |_| [(); PIPELINE].map(|()| rand::random_range(0..KEYS as usize));
            self.client(&mut (0..).take_while(|_| Instant::now() < end).flat_map(pipeline)).await
        };
        let calls: usize = try_join_all((0..CLIENTS).map(client)).await?.into_iter().sum();
        Ok(calls as f64 / f64::from(seconds))
    }

    /// Calls these keys, a pipeline at a time, and returns how many they were.
    async fn client(&self, keys: &mut impl Iterator<Item = usize>) -> Result<usize> {
        let mut links = Vec::new();
        for server in &self.servers {
            links.push((FrameReader::new(TcpStream::connect(server).await?), Vec::new(), 0));
        }
        let mut calls = 0;
        loop {
            let before = calls;
            for (server, command) in keys.take(PIPELINE).map(|key| &self.commands[key]) {
                let (_, request, awaited) = &mut links[*server];
                request.extend_from_slice(command);
                (*awaited, calls) = (*awaited + 1, calls + 1);
            }
            if calls == before {
                return Ok(calls);
            }
            for (replies, request, _) in &mut links {
                replies.socket().write_all(request).await?;
                request.clear();
            }
            for (replies, _, awaited) in &mut links {
                for _ in 0..std::mem::take(awaited) {
                    let reply = replies.next().await?;
                    let Frame::Integer(_) = reply else { bail!("a call failed: {reply}") };
                }
            }
        }
    }
}
