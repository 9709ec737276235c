fn main() -> std::process::ExitCode {
    hebb::command()
}
