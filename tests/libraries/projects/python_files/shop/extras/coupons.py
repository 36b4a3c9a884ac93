NAME = "coupons"
