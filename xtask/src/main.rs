//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

mod bench;
mod chart;
mod clients;
mod cluster;
mod crds;
mod etcd;
mod fuzz;
mod image;
mod shell;
mod sim;

use clap::Parser;

/// Pawl's development tasks.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    Chart(chart::Args),
    Clients(clients::Args),
    Bench(bench::Args),
    Crds(crds::Args),
    Etcd(etcd::Args),
    Fuzz(fuzz::Args),
    Image(image::Args),
    Sim(sim::Args),
    E2e(cluster::E2e),
    Chaos(cluster::Chaos),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Chaos(args) => args.run(),
        Task::Chart(args) => args.run(),
        Task::Clients(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::Crds(args) => args.run(),
        Task::E2e(args) => args.run(),
        Task::Etcd(args) => args.run(),
        Task::Fuzz(args) => args.run(),
        Task::Image(args) => args.run(),
        Task::Sim(args) => args.run(),
    }
}
