//! The `serve` subcommand.

use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{Applied, Config, Registry, View};

use crate::exit::usage_error;
use crate::flags::Serve;
use crate::signals::interrupted;
use crate::terminal;

pub async fn serve(
    config: Config,
    Serve { http, search, scripts, named_sessions_only, allow_host, allow_origin, shutdown_delay, identity }: Serve,
) -> Result<ExitCode> {
    let shutdown = interrupted()?;
    terminal::never_block()?;
    crate::open_files::raise_limit();
    let registry = Registry::new();
    let applied = config.start(&registry)?;
    if scripts {
        tokio::spawn(warn_if_no_scripts(registry.clone()));
    }
    let registry = identity.view_of(&registry);
    let offered = match (search, scripts) {
        (true, _) => registry.with_search(),
        (_, true) => registry.with_scripts(),
        _ => registry,
    };
    let server = Server::new(offered).named_sessions_only(named_sessions_only);
    match http {
        None => server.stdio(shutdown).await?,
        Some(address) => {
            let (listener, options) = listen(&address, &applied, allow_host, allow_origin).await?;
            server
                .http(listener, options.shutdown_delay(shutdown_delay.unwrap_or_default()), shutdown)
                .await?;
        }
    }
    applied.stop().await;
    Ok(ExitCode::SUCCESS)
}

async fn warn_if_no_scripts(registry: Registry) {
    registry.ready().await;
    if registry.view(View::new().include(["script"])).is_empty() {
        tracing::warn!("--scripts is set, but no tool runs scripts; add the plugin `python` or `javascript`");
    }
}

async fn listen(
    address: &str,
    applied: &Applied,
    allow_host: Vec<String>,
    allow_origin: Vec<String>,
) -> Result<(TcpListener, HttpOptions)> {
    let mut options = HttpOptions::default().configuration(applied);
    // There is no flag for the token, because any user can read another's command line.
    if let Some(token) = std::env::var("TOOLCRIB_TOKEN").ok().filter(|token| !token.is_empty()) {
        options = options.token(token);
    }
    options = allow_host.into_iter().fold(options, HttpOptions::allow_host);
    options = allow_origin.into_iter().fold(options, HttpOptions::allow_origin);
    let addresses = resolve(address).await?;
    addresses.iter().try_for_each(|address| options.check(*address))?;
    let listener =
        TcpListener::bind(&*addresses).await.with_context(|| format!("cannot listen on {address}"))?;
    terminal::note(&format!("listening on http://{}/mcp", listener.local_addr()?));
    Ok((listener, options))
}

async fn resolve(address: &str) -> Result<Vec<std::net::SocketAddr>> {
    let port = address.strip_prefix(':').unwrap_or(address).parse::<u16>();
    let full = port.map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
    let invalid = |error| {
        usage_error(format_args!("`{address}` is not an address: {error}"))
            .with_help("write a port, or a host and port: 127.0.0.1:8080")
    };
    Ok(tokio::net::lookup_host(full).await.map_err(invalid)?.collect())
}
