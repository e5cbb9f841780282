# shellcheck shell=bash
# A master's data disk, which outlives its VM.

DEVICE=/dev/disk/by-id/google-master-pd
DATA=/mnt/disks/master-pd
FORMATTING=$STAMPS/formatting

mount_data_disk() {
  step 'mounting the data disk'
  if mountpoint -q "$DATA"; then return; fi
  retry 60 no-data-disk 'a disk with the device name master-pd' ls -L "$DEVICE"
  if is_blank; then
    step 'formatting the blank data disk'
    mark "$FORMATTING"
    mkfs.ext4 -q -m 0 "$DEVICE"
  fi
  unmark "$FORMATTING"
  mkdir -p "$DATA"
  mount -o discard "$DEVICE" "$DATA" ||
    fail bad-data-disk 'The data disk is not blank and cannot be mounted. It was left as it is.'
}

# That blkid knows no signature is not enough: a damaged file system has none either. Status 2 is "nothing found".
# mkfs writes the signature last, so a format of ours that was cut short has none.
is_blank() {
  local status=0
  blkid -p "$DEVICE" >/dev/null || status=$?
  ((status == 2)) && { [[ -e $FORMATTING ]] || cmp -s -n $((16 * 1024 * 1024)) "$DEVICE" /dev/zero; }
}

# claim NAME: decides which disk, of all that this cluster will ever have, may do a thing. Sets CLAIMED.
# The disk remembers its ticket until `spend`, so a boot that was cut short can carry on.
# shellcheck disable=SC2034 # The other parts read CLAIMED.
claim() {
  local ticket=$DATA/claims/$1 object
  object=$(object_name "claims/$1")
  if [[ ! -s $ticket ]]; then
    mkdir -p "$DATA/claims"
    echo "$NAME $(</proc/sys/kernel/random/uuid)" >"$ticket"
    sync -f "$ticket"
  fi
  retry "$IAM_SECONDS" bucket "claims/$1 in the state bucket" offer_ticket "$ticket" "$object"
  get_object "$object" "$WORK/claim"
  CLAIMED=false
  if cmp -s "$ticket" "$WORK/claim"; then CLAIMED=true; fi
}

# An identity that may not overwrite can be told 403 as well as 412, so only the object itself is believed.
offer_ticket() {
  storage -H 'Content-Type: text/plain' --data-binary "@$1" "$UPLOAD_URL$2" &&
    storage -f "$OBJECTS_URL$2?alt=media"
}

spend() {
  rm -f "$DATA/claims/$1"
}
