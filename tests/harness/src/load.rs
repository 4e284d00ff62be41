//! Callers that never rest, and the history of what they were told.

use std::{collections::BTreeMap, io, net::SocketAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use pawl_api::clock;
use pawl_protocol::history::{Answer, Call, History, Options, Subject, Summary};
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{Process, Redis, Reply, until};

/// The load's keys are `k0`, `k1` and so on.
pub const KEYS: usize = 48;
/// Leaves most of a small machine to the processes under test.
const REST: Duration = Duration::from_millis(10);

/// What callers were told.
#[derive(Default)]
struct Told {
    history: History,
    calls: u64,
    errors: Vec<String>,
    /// By endpoint: the pipelines that were answered with no error.
    rounds: BTreeMap<SocketAddr, u64>,
}

/// Records calls in one history.
#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<Told>>);

impl Witness {
    /// Sends a pipeline, and records each reply.
    ///
    /// A tag whose name starts with `ordered` is held to every guarantee. A series' texts must be
    /// numbers.
    pub async fn pipeline(&self, redis: &mut Redis, commands: &[String]) -> io::Result<Vec<Reply>> {
        let start = clock::moment().0;
        redis.send(commands).await?;
        let mut replies = Vec::new();
        for command in commands {
            let reply = redis.receive().await?;
            let mut told = self.0.lock();
            match reply.clone() {
                Ok(value) => {
                    let (subject, answer) = meaning(command, value.into());
                    let call = Call { id: told.calls, start, end: clock::moment().0, answer };
                    told.history.record(subject, call);
                    told.calls += 1;
                }
                Err(error) => told.errors.push(error),
            }
            replies.push(reply);
        }
        Ok(replies)
    }

    /// Makes one call on a connection of its own, and records it.
    pub async fn ask(&self, process: &Process, command: &str) -> Reply {
        let replies = self.pipeline(&mut process.redis().await, &[command.into()]).await;
        replies.expect("a reply").remove(0)
    }
}

fn meaning(command: &str, value: u128) -> (Subject, Answer) {
    let tag = |name: &str| Subject::Tag(name.into(), None);
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["INCR", key] => (Subject::Key(key.into()), Answer::Next(value, value)),
        ["INCRBY", key, count] => {
            let first = value + 1 - count.parse::<u128>().expect("a count");
            (Subject::Key(key.into()), Answer::Next(first, value))
        }
        ["GET", key] | ["PAWL.ADVANCE", key, _] => {
            (Subject::Key(key.into()), Answer::Current(value))
        }
        ["PAWL.NEXT", name, key] => (tag(&format!("{name} {key}")), Answer::Next(value, value)),
        ["PAWL.SEGMENT", name] if name.starts_with("ordered") => {
            (tag(name), Answer::Next(value, value))
        }
        ["PAWL.SEGMENT", name] => (tag(name), Answer::Unordered(value, value)),
        ["PAWL.SNOWFLAKE", name] => (Subject::Layout(name.into()), Answer::Unordered(value, value)),
        _ => panic!("no guarantee is known for {command}"),
    }
}

/// One caller for each process that it is put on.
pub struct Load {
    /// Records other calls in the same history.
    pub witness: Witness,
    commands: Vec<String>,
    callers: JoinSet<()>,
    ending: CancellationToken,
}

/// A finished load, whose history broke no guarantee.
pub struct Loaded {
    /// The check of the history.
    pub summary: Summary,
    /// Every error reply. A connection that its process closed is not one.
    pub errors: Vec<String>,
}

impl Load {
    /// A load whose every pipeline is `commands`.
    pub fn of(commands: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            witness: Witness::default(),
            commands: commands.into_iter().map(Into::into).collect(),
            callers: JoinSet::new(),
            ending: CancellationToken::new(),
        }
    }

    /// A load that advances and reads keys in most sections.
    pub fn of_keys() -> Self {
        let advance = (0..KEYS).map(|key| format!("INCR k{key}"));
        Self::of(advance.chain((0..KEYS).step_by(4).map(|key| format!("GET k{key}"))))
    }

    /// Adds a caller, which ends when the process does.
    pub fn put_on(&mut self, process: &Process) {
        let (witness, commands) = (self.witness.clone(), self.commands.clone());
        let (endpoint, ending) = (process.port("resp"), self.ending.clone());
        self.callers.spawn(async move {
            let Ok(mut redis) = Redis::connect(endpoint).await else { return };
            while !ending.is_cancelled()
                && let Ok(replies) = witness.pipeline(&mut redis, &commands).await
            {
                let whole = replies.iter().all(Result::is_ok);
                *witness.0.lock().rounds.entry(endpoint).or_default() += u64::from(whole);
                sleep(REST).await;
            }
        });
    }

    /// Waits until a pipeline that began after this call has been answered in whole.
    pub async fn flows_on(&self, process: &Process) {
        let endpoint = process.port("resp");
        let rounds = || self.witness.0.lock().rounds.get(&endpoint).copied().unwrap_or(0);
        let before = rounds();
        until("calls are answered", async || (rounds() > before + 1).then_some(())).await;
    }

    /// Ends each caller once its calls in flight are answered. The history goes on.
    pub async fn end_callers(&mut self) {
        std::mem::take(&mut self.ending).cancel();
        std::mem::take(&mut self.callers).join_all().await;
    }

    /// Lets the calls in flight end, and checks the history.
    pub async fn finish(mut self) -> Loaded {
        self.end_callers().await;
        let Told { history, errors, .. } = std::mem::take(&mut *self.witness.0.lock());
        let summary = history.check(Options::default());
        assert!(summary.calls > 0, "no call was answered: {:?}", errors.first());
        assert_eq!(summary.breaches.first(), None);
        Loaded { summary, errors }
    }
}

impl Loaded {
    /// Asserts that no caller saw an error.
    #[track_caller]
    pub fn without_errors(self) -> Self {
        assert_eq!(self.errors.first(), None);
        self
    }

    /// Asserts that no value was skipped.
    #[track_caller]
    pub fn without_gaps(self) -> Self {
        assert_eq!(self.summary.gaps.iter().find(|(_, gaps)| gaps.count > 0), None);
        self
    }
}
