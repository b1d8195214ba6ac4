//! One decision in process, against Cedar's crate and OPA's own benchmark. Requests are built beforehand.

use std::hint::black_box;

use anyhow::{Context as _, Result, ensure};
use cedar_policy::{Authorizer, Context, Entities, PolicySet};
use fastrand::Rng;
use git_trustline::{Approval, Directories, Document, Effect, Usage, decide};
use serde_json::{Value, json};

use crate::measure::{Seconds, heading, in_turns, once};
use crate::scratch::Scratch;
use crate::workload::{Policy, Request, SHAPES, SIZES};

const CALLS: usize = 1000;

fn cedar_request(request: &Request) -> Result<cedar_policy::Request> {
    let [principal, action, resource] = ["Agent::\"a\"", "Action::\"call\"", "Server::\"s\""].map(str::parse);
    Ok(cedar_policy::Request::new(
        principal?,
        action?,
        resource?,
        Context::from_json_str(&request.context().to_string(), None)?,
        None,
    )?)
}

/// OPA's answers, and its time for one. All the calls are one query, which spares it the cost of starting each.
fn opa(scratch: &Scratch, policy: &Policy, requests: &[Request]) -> Result<(Value, Seconds)> {
    scratch.write("policy.rego", &policy.rego())?;
    scratch.write(
        "all.rego",
        "package all\nanswers := [answer | some call in data.calls; answer := data.policy.allow with input as call]\n",
    )?;
    scratch
        .write("calls.json", &json!({"calls": requests.iter().map(Request::context).collect::<Value>()}).to_string())?;
    let ask = |verb| scratch.run(&format!("opa {verb} -d policy.rego -d all.rego -d calls.json data.all.answers"));
    let timing: Value = serde_json::from_str(&ask("bench --format json --metrics=false")?)?;
    let nanoseconds = timing["T"]
        .as_f64()
        .zip(timing["N"].as_f64())
        .map(|(total, runs)| total / runs)
        .context("no time from `opa bench`")?;
    Ok((serde_json::from_str(&ask("eval --format raw")?)?, Seconds(nanoseconds * 1e-9 / CALLS as f64)))
}

pub fn run(scratch: &Scratch, seed: u64) -> Result<()> {
    heading(&["Shape", "Rules", "`decide`", "Cedar", "OPA", "Times faster than the faster"]);
    for (shape, size) in SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
        let mut random = Rng::with_seed(seed);
        let policy = Policy::draw(&mut random, shape, size);
        let requests: Vec<Request> = (0..CALLS).map(|_| policy.request(&mut random)).collect();

        let document = Document::read("policy.toml", policy.trustline().as_bytes())?;
        let (calls, at, used): (Vec<_>, _, _) =
            (requests.iter().map(Request::call).collect(), Directories::default(), Usage::default());
        let ours = || -> Vec<bool> {
            calls
                .iter()
                .map(|call| decide(&document.policy, call, &at, &used, Approval::Missing).effect == Effect::Allow)
                .collect()
        };

        let (set, authorizer, entities) = (policy.cedar().parse::<PolicySet>()?, Authorizer::new(), Entities::empty());
        let cedar_requests: Vec<_> = requests.iter().map(cedar_request).collect::<Result<_>>()?;
        let allows =
            |request| authorizer.is_authorized(request, &set, &entities).decision() == cedar_policy::Decision::Allow;
        let cedar = || -> Vec<bool> { cedar_requests.iter().map(allows).collect() };

        let (opa_answers, opa_time) = opa(scratch, &policy, &requests)?;
        ensure!(ours() == cedar() && json!(ours()) == opa_answers, "{shape:?} {size}: the engines disagree");
        ensure!(ours().contains(&true) && ours().contains(&false), "{shape:?} {size}: every call got the same answer");

        let times = in_turns([&mut || once(|| Ok(black_box(ours()))), &mut || once(|| Ok(black_box(cedar())))])?;
        let [ours, cedar] = times.map(|all| Seconds(all.0 / CALLS as f64));
        println!("| {shape:?} | {size} | {ours} | {cedar} | {opa_time} | {:.1} |", cedar.0.min(opa_time.0) / ours.0);
    }
    Ok(())
}
