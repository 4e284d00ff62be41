//! What ten times as much costs.

use anyhow::Result;
use pawl_protocol::{Settings, Shape};

use crate::{
    Options,
    drive::{KEYS, Load, fill, race, text_key},
    ours::{Ours, settings},
    report::{Figures, round, table},
    server::{SERVER_CORE, Target, pin, thread_cpus},
};

/// A cluster's size.
#[derive(Clone, Copy)]
struct Size {
    keys: u64,
    sections: u16,
}

pub async fn run(options: &Options) -> Result<()> {
    let small = Size { keys: KEYS / 10, sections: 1024 };
    table(&["Pipelined calls a CPU-second", "At first", "At ten times", "Ratio"]);
    for (name, small, large) in [
        ("100,000 keys", small, Size { keys: KEYS, ..small }),
        ("1,000,000 keys", Size { keys: KEYS, ..small }, Size { keys: 10 * KEYS, ..small }),
        ("1,024 sections", small, Size { sections: 10_240, ..small }),
    ] {
        let (_small, small, on_small) = small.start().await?;
        let (_large, large, on_large) = large.start().await?;
        let entrants = [(&small, Load::Pawl(&on_small)), (&large, Load::Pawl(&on_large))];
        let [small, large] = race(options, entrants).await?.map(|runs| Figures::per_cpu(&runs));
        let medians = [&small, &large].map(|figures| round(figures.median()));
        println!("| {name} | {} | {} | {} |", medians[0], medians[1], large.over(&small));
    }
    second_core(options).await
}

impl Size {
    /// A filled cluster, where to call it, and the flags to call it with.
    async fn start(self) -> Result<(Ours, Target, String)> {
        let shape = Shape { sections: self.sections, ..Shape::default() };
        let settings = Settings { shape, counter_memory: 1 << 30, ..settings() };
        let ours = Ours::start(settings, 1).await?;
        let target = ours.own("resp");
        fill(&target, (0..self.keys).map(text_key)).await?;
        Ok((ours, target, format!("--door resp -c 50 -b 64 --key-prefix k --keys {}", self.keys)))
    }
}

/// Starts a sidecar that may use both cores and is not told how many threads to have.
async fn second_core(options: &Options) -> Result<()> {
    let ours = Ours::start(settings(), 1).await?;
    pin(std::process::id(), &format!("{SERVER_CORE},{}", crate::server::OTHER_CORE))?;
    let wide = ours.cluster.join_with("wide", 1, |it| _ = it.env_remove("PAWL_THREADS")).await;
    ours.cluster.weigh(&ours.owners[0], 0);
    ours.cluster.until_owned_by(&[&wide]).await;
    let target = Target { address: wide.port("resp"), processes: vec![wide.id()] };
    Load::Valkey("-c 50 -P 64").run(&target, options.seconds * options.rounds).await?;
    pin(std::process::id(), crate::server::OTHER_CORE)?;

    let mut threads = thread_cpus(wide.id())?;
    threads.sort_by_key(|cpu| std::cmp::Reverse(*cpu));
    let share = |index: usize| {
        Ok::<_, anyhow::Error>(100.0 * threads[index].div_duration_f64(target.cpu()?))
    };
    println!(
        "\nWith two cores, the two busiest threads do {:.0}% and {:.0}% of the work.",
        share(0)?,
        share(1)?
    );
    Ok(())
}
