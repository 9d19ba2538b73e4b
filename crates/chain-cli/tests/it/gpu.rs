//! `--device gpu`. With the feature `gpu` these need an adapter, which may be a software one.

use crate::support::Folder;

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    for command in ["run", "scan --fugacity 1"] {
        let command = format!("hardcore {command} torus:8x8 --device gpu");
        Folder::new().refuses(&command, &["--features gpu"]);
    }
}

#[test]
fn options_that_the_gpu_lacks_are_refused() {
    for option in ["--marginals", "--kernel textbook"] {
        Folder::new().refuses(&format!("hardcore run torus:8x8 --device gpu {option}"), &[option]);
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_run_finds_the_density_and_names_the_adapter() {
    let (folder, gpu) = (Folder::new(), chain_gpu::Gpu::new().unwrap());
    let run = "hardcore run grid:2x2 --device gpu --seed 1";
    let answer = folder.json(run);
    let [mean, error] =
        ["mean", "standard_error"].map(|key| answer["density"][key].as_f64().unwrap());
    assert!((mean - 2.0 / 7.0).abs() < 4.0 * error && error < 1e-3, "{answer}");
    assert_eq!(answer["adapter"], gpu.name());
    assert_eq!(answer["notices"][0]["code"] == "software-adapter", gpu.is_software());
    assert_eq!(folder.json(&format!("{run} --threads 1"))["density"], answer["density"]);
    assert!(folder.text(&format!("{run} -o last.svg")).contains(gpu.name()));
    assert!(folder.read("last.svg").starts_with("<svg"));
}

#[cfg(feature = "gpu")]
#[test]
fn what_the_gpu_cannot_run_is_refused() {
    let folder = Folder::new().with("path.edges", "a b\nb c\n");
    folder.refuses("hardcore run torus:5x6 --device gpu", &["odd side", "--device cpu"]);
    let scan = "hardcore scan grid:2x2 path.edges --fugacity 1 --device gpu";
    folder.refuses(scan, &["path.edges", "only grids", "--device cpu"]);
    folder.refuses("hardcore run torus:1000000x1000000 --chains 1000 --device gpu", &["memory"]);

    let mut command = folder.command("hardcore run torus:8x8 --device gpu");
    let output = command.env("WGPU_BACKEND", "webgpu").output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no GPU was found"));
}

#[cfg(all(unix, feature = "gpu"))]
#[test]
fn a_scan_that_is_killed_carries_on_to_the_same_numbers() {
    use nix::sys::signal::Signal;

    use crate::scan::checkpoints::{Running, SAVING, answer};

    let on_cpu = "hardcore scan torus:8x8 torus:260x256 --fugacity 0.2,0.5 --chains 4 --sweeps 500";
    let (folder, scan) = (Folder::new(), format!("{on_cpu} --device gpu --seed 5 --json"));
    for signal in [Signal::SIGKILL, Signal::SIGKILL, Signal::SIGINT, Signal::SIGKILL] {
        let running = Running::until_saved(&folder, folder.command(&format!("{scan} {SAVING}")));
        std::thread::sleep(std::time::Duration::from_millis(100));
        running.end(signal);
    }
    let resumed = answer(&folder.exits(0, &format!("{scan} --checkpoint saved")));
    assert_eq!(resumed, answer(&folder.exits(0, &scan)));
    assert!(resumed["adapter"].is_string());
    folder.refuses(&format!("{on_cpu} --checkpoint saved"), &["kernel is sweep on a GPU"]);
}
