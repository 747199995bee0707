# Prices for a shopping cart, in cents.

# subtotal PRICE...
subtotal() {
  sum=0
  for price in "$@"; do sum=$((sum + price)); done
  echo "$sum"
}

# shipping SUBTOTAL: free for orders of 50.00 or more.
shipping() {
  if [ "$1" -gt 5000 ]; then echo 0; else echo 499; fi
}

# total PRICE...
total() {
  goods=$(subtotal "$@")
  echo $((goods + $(shipping "$goods")))
}
