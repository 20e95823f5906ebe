//! The `spalier` command.

fn main() -> std::process::ExitCode {
    spalier_cli::run(std::env::args_os()).into()
}
