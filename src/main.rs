use std::process::ExitCode;

// Imports and scans make millions of small allocations, which the system allocators serve slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    caseload::cli::main()
}
