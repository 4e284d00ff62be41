//! Reading the counters of a Redis, or of each master of a Redis Cluster.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use pawl_protocol::Key;
use redis::{
    AsyncConnectionConfig, ConnectionAddr, ConnectionInfo, FromRedisValue, InfoDict,
    IntoConnectionInfo, Value, aio::MultiplexedConnection, cmd,
};

use super::{BATCH, report::LeftOut};

/// A key and its value.
pub type Counter = (Vec<u8>, u64);

/// What one step of a scan found.
#[derive(Default)]
pub struct Page {
    pub counters: Vec<Counter>,
    pub not_counters: Vec<LeftOut>,
    /// Counters that Pawl cannot hold.
    pub refused: Vec<LeftOut>,
}

pub struct Source {
    /// The servers that hold the keys. In a cluster, each comes with the slots that it had at first.
    nodes: Vec<(Node, Option<String>)>,
    pub is_replica: bool,
}

impl Source {
    pub async fn open(url: &str, timeout: Duration) -> Result<Self> {
        // The URL may hold a password, so no message shows it.
        let first = (url.into_connection_info())
            .context("the URL must be like redis://HOST:6379, with any password percent-encoded")?;
        let node = Node::connect(first.clone(), timeout).await?;
        let info: InfoDict = node.ask(&cmd("INFO")).await?;
        if info.get("cluster_enabled") != Some(true) {
            let is_replica = info.get::<String>("role").is_some_and(|role| role != "master");
            return Ok(Self { nodes: vec![(node, None)], is_replica });
        }
        let mut nodes = Vec::new();
        for (host, port) in node.masters().await? {
            let address = beside(first.addr().clone(), host, port);
            let master = Node::connect(first.clone().set_addr(address), timeout).await?;
            let slots = master.slots().await?;
            nodes.push((master, Some(slots)));
        }
        Ok(Self { nodes, is_replica: false })
    }

    /// Every key that matches and exists throughout is in some page, once or more.
    pub fn pages(&self, pattern: &str) -> impl Stream<Item = Result<Page>> {
        stream::iter(&self.nodes).flat_map(move |(node, _)| {
            let pages = stream::try_unfold(Some(0), move |cursor| async move {
                let Some(cursor) = cursor else { return Ok(None) };
                let mut scan = cmd("SCAN");
                scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(BATCH);
                let (next, keys): (u64, _) = node.ask(&scan).await?;
                anyhow::Ok(Some((keys, Some(next).filter(|next| *next != 0))))
            });
            pages.and_then(|keys| node.read(keys))
        })
    }

    /// Refuses a scan during which slots moved, since their keys may have been passed over.
    pub async fn check_unmoved(&self) -> Result<()> {
        for (node, slots) in &self.nodes {
            let Some(slots) = slots else { continue };
            ensure!(
                node.slots().await? == *slots,
                "the slots of {} moved; run it again",
                node.name
            );
        }
        Ok(())
    }
}

/// Another node's address, with the same kind of connection. An empty host means the same one.
fn beside(mut address: ConnectionAddr, new_host: String, new_port: u16) -> ConnectionAddr {
    if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
        &mut address
    {
        *port = new_port;
        if !new_host.is_empty() {
            *host = new_host;
        }
        return address;
    }
    ConnectionAddr::Tcp(new_host, new_port)
}

struct Node {
    name: String,
    connection: MultiplexedConnection,
}

impl Node {
    async fn connect(info: ConnectionInfo, timeout: Duration) -> Result<Self> {
        let name = format!("Redis at {}", info.addr());
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(timeout))
            .set_response_timeout(Some(timeout));
        let client = redis::Client::open(info)?;
        let connection = client.get_multiplexed_async_connection_with_config(&config).await;
        Ok(Self { connection: connection.with_context(|| format!("cannot reach {name}"))?, name })
    }

    async fn ask<T: FromRedisValue>(&self, command: &redis::Cmd) -> Result<T> {
        let reply = command.query_async(&mut self.connection.clone()).await;
        reply.with_context(|| format!("cannot read {}", self.name))
    }

    async fn masters(&self) -> Result<BTreeSet<(String, u16)>> {
        let ranges: Vec<Vec<Value>> = self.ask(cmd("CLUSTER").arg("SLOTS")).await?;
        let master = |range: &Vec<Value>| {
            let [host, port, ..] = range.get(2)?.as_sequence()? else { return None };
            let host = Option::from_redis_value_ref(host).ok()?.unwrap_or_default();
            Some((host, u16::from_redis_value_ref(port).ok()?))
        };
        let masters: Option<_> = ranges.iter().map(master).collect();
        masters.with_context(|| format!("cannot read the CLUSTER SLOTS of {}", self.name))
    }

    /// The slots that it holds, unless one is on the move.
    async fn slots(&self) -> Result<String> {
        let nodes: String = self.ask(cmd("CLUSTER").arg("NODES")).await?;
        let own = nodes.lines().find(|line| line.contains("myself")).unwrap_or_default();
        let slots = Vec::from_iter(own.split(' ').skip(8)).join(" ");
        ensure!(!slots.contains('['), "{} is being resharded; wait for that to end", self.name);
        Ok(slots)
    }

    async fn read(&self, keys: Vec<Vec<u8>>) -> Result<Page> {
        let (mut page, mut gets) = (Page::default(), redis::pipe());
        if keys.is_empty() {
            return Ok(page);
        }
        // Not MGET, which a cluster refuses across slots, and which hides keys of other types.
        keys.iter().for_each(|key| _ = gets.cmd("GET").arg(key));
        let values = gets.ignore_errors().query_async(&mut self.connection.clone()).await;
        let values: Vec<Value> = values.with_context(|| format!("cannot read {}", self.name))?;
        for (key, value) in keys.into_iter().zip(values) {
            let counted = match value {
                // It was deleted, or expired, after the scan.
                Value::Nil => continue,
                Value::BulkString(text) => count(&text),
                Value::ServerError(error) if error.code() == "WRONGTYPE" => Err("it is no string"),
                other => bail!("cannot read {}: it answers a GET with {other:?}", self.name),
            };
            match (counted, Key::parse(&key)) {
                (Err(why), _) => page.not_counters.push(LeftOut::new(&key, why)),
                (Ok(_), Err(why)) => page.refused.push(LeftOut::new(&key, why)),
                (Ok(value), Ok(_)) => page.counters.push((key, value)),
            }
        }
        Ok(page)
    }
}

fn count(text: &[u8]) -> Result<u64, &'static str> {
    let number = str::from_utf8(text).ok().and_then(|text| text.parse::<i64>().ok());
    number.ok_or("its value is no integer")?.try_into().map_err(|_| "its value is negative")
}
