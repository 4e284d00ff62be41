//! The flags that make a process part of a cluster.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use pawl_api::link::{ClusterName, Identity, Links, Security};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Membership {
    /// The SequenceCluster.
    #[arg(long, env = "PAWL_CLUSTER", value_name = "NAMESPACE/NAME")]
    pub cluster: ClusterName,
    /// Where to listen for the cluster's other pods.
    #[arg(long, env = "PAWL_PEER", value_name = "IP:PORT", default_value = "0.0.0.0:7413")]
    pub peer: SocketAddr,
    /// Where to serve metrics and probes.
    #[arg(long, env = "PAWL_ADMIN", value_name = "IP:PORT", default_value = "0.0.0.0:7414")]
    pub admin: SocketAddr,
    /// A folder with ca.crt, tls.crt and tls.key.
    #[arg(long, env = "PAWL_TLS_DIR", value_name = "DIR", required_unless_present = "plaintext")]
    tls_dir: Option<PathBuf>,
    /// Use no TLS, and trust whoever reaches the peer port.
    #[arg(long, env = "PAWL_PLAINTEXT", conflicts_with = "tls_dir")]
    plaintext: bool,
}

impl Membership {
    /// Links that show this process's certificate.
    pub async fn links(&self) -> Result<Links> {
        let security = match &self.tls_dir {
            Some(folder) => Security::Mutual(read_identity(folder)?),
            None => Security::Plaintext,
        };
        Ok(Links::new(self.cluster.clone(), security))
    }
}

fn read_identity(folder: &Path) -> Result<Arc<Identity>> {
    let read = |name| {
        let path = folder.join(name);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let identity = Identity::new(&read("ca.crt")?)?;
    identity.set_certificate(&read("tls.crt")?, &read("tls.key")?)?;
    Ok(identity.into())
}
