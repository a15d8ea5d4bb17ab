// Three functions with 60, 30 and 10% of the work, for ROUNDS rounds.
function spin(sum, count) {
    for (let i = 0; i < count; i++) sum = Math.imul(sum, 31) ^ i;
    return sum;
}

function large(sum) { return spin(sum, 6e6); }  // large
function medium(sum) { return spin(sum, 3e6); }
function small(sum) { return spin(sum, 1e6); }

function main() {
    console.log("ready");
    let sum = 1;
    for (let left = Number(process.argv[2]); left > 0; left--) sum = small(medium(large(sum)));
    console.log(sum, process.execArgv, process.env.NODE_OPTIONS);
}

main();
