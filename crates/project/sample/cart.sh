# Prices for a shopping cart, in cents.

# subtotal PRICE...
subtotal() {
  sum=0
  for price in "$@"; do sum=$((sum + price)); done
  echo "$sum"
}

# shipping SUBTOTAL: free for orders of 50.00 or more.
shipping() {
  echo $(($1 > 5000 ? 0 : 499))
}

# total PRICE...
total() {
  goods=$(subtotal "$@")
  echo $((goods + $(shipping "$goods")))
}
