. ./cart.sh

failed=0
expect() {
  if [ "$2" = "$3" ]; then echo "ok    $1"; else echo "FAIL  $1: expected $2, got $3"; failed=1; fi
}

expect "a small order pays for shipping" 1999 "$(total 1000 500)"
expect "a large order ships free" 9000 "$(total 4500 4500)"
expect "an order of exactly 50.00 ships free" 5000 "$(total 2500 2500)"
exit "$failed"
