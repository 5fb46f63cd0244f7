//! `pingpong`: the messenger's command line, and a local cluster to try it on.

mod advice;
mod amend;
mod arguments;
mod attest;
mod backup;
mod chat;
mod companions;
mod consent;
mod contacts;
mod dev;
mod devices;
mod directory;
mod disappear;
mod doctor;
mod drop;
mod export;
mod files;
mod friends;
mod groups;
mod help;
mod history;
mod init;
mod invitations;
mod message;
mod notify;
mod online;
mod parameters;
mod passphrase;
mod plan;
mod profile;
mod queue;
mod relay;
mod search;
mod send;
mod serve;
mod signals;
mod status;
mod terminal;
mod traffic;
mod transcript;
mod web;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use clap::{CommandFactory, Parser};

/// Instant messaging that hides who talks to whom
#[derive(Parser)]
#[command(name = "pingpong", version)]
struct Cli {
    /// The directory of your account [default: ~/.local/share/pingpong]
    #[arg(long, global = true, env = "PINGPONG_HOME", value_name = "DIR")]
    home: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make an account on a cluster
    Init(init::Init),
    /// Print a one-time link for a new friend
    Invite(invitations::Invite),
    /// Accept a friend's link
    Accept(invitations::Accept),
    /// List, rename, mute, remove or verify your friends
    Friends(friends::Friends),
    /// List, make, change or leave groups
    #[command(alias = "groups")]
    Group(groups::Group),
    /// Show, claim or release your name in the directory
    Name(directory::Name),
    /// Look for names in the directory. Nobody learns which
    Find(directory::Find),
    /// Ask the owner of a name to be friends
    Request(directory::Request),
    /// List, accept, ignore or block requests to be friends
    Requests(directory::Requests),
    /// Apply for, issue or believe vouchers, which say whose a name is
    #[command(subcommand)]
    Voucher(directory::Voucher),
    /// Open the messenger in your browser
    Web(web::Web),
    /// Open the terminal messenger
    Chat(chat::Chat),
    /// Stay online, sending and receiving, until stopped
    Run(online::Run),
    /// Queue a message or a file
    Send(send::Send),
    /// Show a conversation, or follow all of them
    History(history::History),
    /// Find messages by their words
    Search(search::Search),
    /// Change a text of yours, for everybody
    Edit(amend::Edit),
    /// Delete a message here, or for everybody
    Delete(amend::Delete),
    /// Put an emoji on a message
    React(amend::React),
    /// Make a conversation's new messages disappear after a time
    Disappear(disappear::Disappear),
    /// Show how far files are, or accept, save or cancel one
    Files(files::Files),
    /// Show the connection, what was attested, and the traffic per day
    Status(status::Status),
    /// Find out why a cluster does not work from this machine
    Doctor(doctor::Doctor),
    /// Encrypt your account, or change its passphrase
    Passphrase(export::Passphrase),
    /// List your devices, link another, or remove one
    Devices(devices::Devices),
    /// Write an encrypted backup, which outlasts all your devices
    Backup(backup::Backup),
    /// Go on from a backup on a new machine, and shut all earlier devices out
    Restore(backup::Restore),
    /// Move your account into a file, to take it to another machine
    Export(export::Export),
    /// Take up an exported account
    Import(export::Import),
    /// Go on from an old copy of an account, with new keys
    Recover(export::Recover),
    /// Leave a tip for a newsroom, or run its drop box
    #[command(subcommand)]
    Drop(drop::Command),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Run a private messenger's server on this machine, with no enclave
    Serve(serve::Serve),
    /// Speak from a crowd, so that nobody can tell which member spoke
    #[command(subcommand)]
    Relay(relay::Command),
    /// Run a cluster on this machine, to try things out
    Dev(dev::Dev),
    /// Size a cluster for a number of clients
    Plan(plan::Plan),
    /// Examine attestation evidence
    #[command(subcommand)]
    Attest(attest::Command),
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().collect();
    // How `dev` starts its nodes. As a hidden subcommand it would be suggested and completed.
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some("node") => {
            return pingpong_node::run(Parser::parse_from(&arguments[1..]), dev::orphaned());
        }
        Some("pir-node") => {
            return pingpong_pir::run(Parser::parse_from(&arguments[1..]), dev::orphaned());
        }
        _ => {}
    }
    let cli = arguments::parse(&arguments).unwrap_or_else(|error| error.exit());
    run(cli).unwrap_or_else(|error| {
        // As in `pingpong history bob | head`: the reader has all that it wants.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        terminal::note(format_args!("error: {}", advice::explain(&*error)));
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let directory = || cli.home.clone().map_or_else(default_home, Ok);
    let home = || passphrase::open(&directory()?);
    match cli.command {
        Command::Init(init) => init.run(&directory()?)?,
        Command::Invite(invite) => invite.run(home()?)?,
        Command::Accept(accept) => accept.run(home()?)?,
        Command::Friends(friends) => friends.run(home()?)?,
        Command::Group(group) => group.run(home()?)?,
        Command::Name(name) => name.run(home()?)?,
        Command::Find(find) => find.run(home()?)?,
        Command::Request(request) => request.run(home()?)?,
        Command::Requests(requests) => requests.run(home()?)?,
        Command::Voucher(voucher) => voucher.run(home)?,
        Command::Web(web) => web.run(&directory()?)?,
        Command::Chat(chat) => chat.run(home()?)?,
        Command::Run(run) => run.run(home)?,
        Command::Send(send) => send.run(home()?)?,
        Command::Doctor(doctor) => return doctor.run(home),
        Command::History(history) => history.run(home()?)?,
        Command::Search(search) => search.run(&home()?)?,
        Command::Edit(edit) => edit.run(home()?)?,
        Command::Delete(delete) => delete.run(home()?)?,
        Command::React(react) => react.run(home()?)?,
        Command::Disappear(disappear) => disappear.run(home()?)?,
        Command::Files(files) => files.run(home()?)?,
        Command::Status(status) => status.run(&home()?)?,
        Command::Passphrase(passphrase) => passphrase.run(home()?)?,
        Command::Devices(devices) => devices.run(home()?)?,
        Command::Backup(backup) => backup.run(home()?)?,
        Command::Restore(restore) => restore.run(&directory()?)?,
        Command::Export(export) => export.run(home()?)?,
        Command::Import(import) => import.run(&directory()?)?,
        Command::Recover(recover) => recover.run(home()?)?,
        Command::Drop(command) => return command.run(home),
        Command::Completions { shell } => print_completions(shell)?,
        Command::Serve(serve) => serve.run()?,
        Command::Relay(command) => return relay::run(command),
        Command::Dev(dev) => dev.run()?,
        Command::Plan(plan) => plan.run()?,
        Command::Attest(command) => return attest::run(command),
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> io::Result<()> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pingpong", &mut script);
    io::stdout().write_all(&script)
}

fn data_directory() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    data.or_else(|| Some(env::home_dir()?.join(".local/share")))
}

fn default_home() -> anyhow::Result<PathBuf> {
    Ok(data_directory()
        .context("there is no home directory; name one with --home")?
        .join("pingpong"))
}
